from xml.etree import ElementTree

from survcore.figures.icons import icon_array


def test_each_group_has_its_own_people_in_seats_that_follow_on():
    svg = ElementTree.fromstring(icon_array([(16, "#111111"), (0, "#222222"), (1, "#333333"), (83, "#444444")]))
    colours = {f"url(#{marker.get('id')})": marker[0].get("fill") for marker in svg.findall("{*}marker")}
    seats = {colours[line.get("marker-mid")]: line.get("points").split()[1:-1] for line in svg.findall("{*}polyline")}
    assert [len(each) for each in seats.values()] == [16, 0, 1, 83]
    assert seats["#333333"] == ["108,21"]
    assert len({seat for each in seats.values() for seat in each}) == 100
