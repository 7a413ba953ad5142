"""A hundred people, coloured by what happens to them."""

from collections.abc import Sequence
from itertools import islice

_PERSON = (
    "M9 1.5a3.3 3.3 0 1 1 0 6.6a3.3 3.3 0 1 1 0-6.6z"
    "M7 9.2h4a4.4 4.4 0 0 1 4.4 4.4v4.2a.9.9 0 0 1-.9.9h-11a.9.9 0 0 1-.9-.9v-4.2a4.4 4.4 0 0 1 4.4-4.4z"
)


def icon_array(groups: Sequence[tuple[int, str]]) -> str:
    """SVG of (people, colour) groups, filled row by row from the top.

    A group is an unseen line with a person at each inner corner, which is far shorter than an element for each.
    """
    seats, shapes = (f"{seat % 10 * 18},{seat // 10 * 21}" for seat in range(100)), []
    for place, (people, colour) in enumerate(groups):
        shapes.append(
            f'<marker id="m{place}" overflow="visible"><path d="{_PERSON}" fill="{colour}"/></marker>'
            f'<polyline points="1,1 {" ".join(islice(seats, people))} 1,1" marker-mid="url(#m{place})"/>'
        )
    size = 'viewBox="0 0 180 210" width="180" height="210"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} fill="none">{"".join(shapes)}</svg>'
