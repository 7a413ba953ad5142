"""Whose sample an ID names, and which of a patient's samples counts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from survcore.data.values import label_text, plain

RULE = (
    "A primary tumour is taken before a metastasis, and the first vial before later ones; "
    "samples that this does not tell apart are averaged."
)
_BARCODE = re.compile(
    r"(tcga[-._][a-z0-9]{2}[-._][a-z0-9]{4}|target[-._]\d\d[-._][a-z0-9]{6})(?:[-._](\d\d)([a-z]?))?(?![a-z0-9])"
)
# TCGA's sample types: primary solid, blood and marrow tumours, a new primary, then metastases.
_AT_BASELINE = ("01", "03", "09", "05", "06", "07")
_TOKEN = re.compile(r"\d+|[^\W\d_]+")
_TUMOUR = {"t", "tumor", "tumour", "primary"}
_NORMAL = {"n", "normal", "nat", "adjacent", "blood", "germline"}
_LONGEST_ID = 8  # tokens

Key = tuple[str, ...]


@dataclass(frozen=True)
class Owner:
    """`rows` are the patient's places in the cohort. The lowest `rank` counts; None is no tumour at baseline."""

    rows: tuple[int, ...]
    rank: tuple[int, str] | None = (0, "")


def _key(text: str) -> Key:
    """What survives R, Excel and typing: `R01-007`, `r01.007` and `R1_7` are alike."""
    return tuple(token.lstrip("0") or "0" for token in _TOKEN.findall(plain(text)))


def _barcode(text: str) -> tuple[str, tuple[int, str] | None] | None:
    """A TCGA barcode's patient and its sample's rank."""
    if not (found := _BARCODE.search(text.lower())):
        return None
    kind = found[2] or "01"
    return re.sub(r"[._]", "-", found[1]), (_AT_BASELINE.index(kind), found[3] or "") if kind in _AT_BASELINE else None


class Roster:
    """The patients to be found in a table. Two patients whose IDs are alike are found only by their exact IDs."""

    def __init__(self, ids: Iterable[object]) -> None:
        self.ids = [label_text(each) for each in ids]
        self._exact: dict[str, tuple[int, ...]] = defaultdict(tuple)
        self._barcodes: dict[str, tuple[int, ...]] = defaultdict(tuple)
        spellings: dict[Key, set[str]] = defaultdict(set)
        for row, text in enumerate(self.ids):
            if barcode := _barcode(text):
                self._barcodes[barcode[0]] += (row,)
            elif text:
                self._exact[text] += (row,)
                spellings[_key(text)].add(text)
        self._alike = {key: self._exact[texts.pop()] for key, texts in spellings.items() if key and len(texts) == 1}

    def owner(self, sample: str) -> Owner | None:
        if sample in self._exact:
            return Owner(self._exact[sample])
        if barcode := _barcode(sample):
            return Owner(self._barcodes[barcode[0]], barcode[1]) if barcode[0] in self._barcodes else None
        key = _key(sample)
        # R puts an X before a name that starts with a digit.
        for each in (key, key[1:]) if re.match(r"X\d", sample) else (key,):
            if each in self._alike:
                return Owner(self._alike[each], (1, ""))
            for end in range(len(each) - 1, 0, -1):
                if each[end] in _TUMOUR | _NORMAL and each[:end] in self._alike:
                    return Owner(self._alike[each[:end]], None if _NORMAL & set(each[end:]) else (2, ""))
        return None

    def owners_of_paths(self, paths: Sequence[str]) -> list[Owner | None]:
        """Whose scan each file is, where one patient's ID, and no other's, is a part of its path."""
        keys = [_key(path) for path in paths]
        runs = [
            {key[start : start + size] for start in range(len(key)) for size in range(1, _LONGEST_ID + 1)}
            for key in keys
        ]
        # A number in a folder that every file shares, such as a year, is nobody's ID.
        seen = Counter(token for key in keys for token in set(key))
        shared = {token: min(key.count(token) for key in keys) for token, n in seen.items() if n == len(keys) > 1}
        owners: list[Owner | None] = []
        for path, key, parts in zip(paths, keys, runs, strict=True):
            own = {token for token in key if token.isdigit() and key.count(token) > shared.get(token, 0)}
            # A bare number is an ID only as the one number that sets this path apart.
            found = [part for part in parts & self._alike.keys() if not part[0].isdigit() or part[1:] or own == {*part}]
            longest = [part for part in found if len(part) == max(map(len, found))]
            owners.append(
                self.owner(path) if _barcode(path) else Owner(self._alike[longest[0]]) if len(longest) == 1 else None
            )
        return owners


def chosen_samples(owners: Sequence[Owner | None]) -> dict[int, list[int]]:
    """For each patient's place in the cohort, the places of the samples that count."""
    ranked = defaultdict(list)
    for place, owner in enumerate(owners):
        if owner is not None and owner.rank is not None:
            for row in owner.rows:
                ranked[row].append((owner.rank, place))
    best = {row: min(samples)[0] for row, samples in ranked.items()}
    return {row: [place for rank, place in samples if rank == best[row]] for row, samples in ranked.items()}
