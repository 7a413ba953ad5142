"""A hundred people, coloured by what happens to them."""

from collections.abc import Sequence

_PERSON = (
    "M9 1.5a3.3 3.3 0 1 1 0 6.6a3.3 3.3 0 1 1 0-6.6z"
    "M7 9.2h4a4.4 4.4 0 0 1 4.4 4.4v4.2a.9.9 0 0 1-.9.9h-11a.9.9 0 0 1-.9-.9v-4.2a4.4 4.4 0 0 1 4.4-4.4z"
)


def icon_array(groups: Sequence[tuple[int, str]]) -> str:
    """SVG of (people, colour) groups, filled row by row from the top."""
    colours = [colour for people, colour in groups for _ in range(people)]
    people = "".join(
        f'<use href="#person" x="{place % 10 * 18}" y="{place // 10 * 21}" fill="{colour}"/>'
        for place, colour in enumerate(colours)
    )
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 180 210" width="180" height="210">'
        f'<defs><path id="person" d="{_PERSON}"/></defs>{people}</svg>'
    )
