"""A table's cells as a matrix of samples by features, whether it came as a matrix or as a long list."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from survcore.data.cohort import Notice
from survcore.data.column import Column
from survcore.data.features import few
from survcore.data.files import tidy
from survcore.data.files.cells import Cells
from survcore.data.modalities.layout import Layout, texts_of
from survcore.data.modalities.samples import Owner
from survcore.data.values import is_missing, plain, usual_mark
from survcore.data.vocabulary import FEATURE_HEADING, IDENTIFIER, NO, REMARK, YES, says, words
from survcore.errors import InputError
from survcore.stats.arrays import Flags, Floats
from survcore.words import count, joined, listing, quoted

MOST_SAMPLES = 8  # of the usual patient
MOST_LEVELS = 20  # of a category, such as a subtype
_BOOKKEEPING = re.compile(
    r"(?i:diagnostics[_. ]|general_info_|(?:Image|Mask|Label|Label_channel|Reader)$)|Unnamed: \d+$"
    # HTSeq's and STAR's counts of the reads that belong to no gene
    r"|__(?:no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)$"
    r"|N_(?:unmapped|multimapping|noFeature|ambiguous)$"
)
_TISSUE = re.compile(r"(?:sample|tissue|specimen)(?: (?:type|class|id|name))?|tumou?r (?:or )?normal")
_TISSUE_CODE = re.compile(r"sample type(?: (?:id|code))?")  # TCGA's, in which 10 to 29 are not tumours
_TUMOUR = re.compile(r"(?:primary )?(?:solid )?(?:tumou?r|cancer)(?: tissue)?|肿瘤|癌")
_NORMAL = re.compile(r"\bnormal\b|^n$|^nat$|adjacent|non.?tumou?r|healthy|正常|癌旁")
_VARIANT = re.compile(
    r"variant|mutation|consequence|effect|hgvs|protein change|aa change|allele|chrom|\b(?:chr|vaf|alt)\b"
)
_EFFECT = re.compile(r"variant class(?:ification)?|consequence|effect|mutation type")
_SILENT = re.compile(
    r"silent|synonymous.*|intron(?:_variant)?|igr|intergenic.*|rna|[35].*(?:utr|flank).*|(?:up|down)stream.*"
)
_ABSENT = re.compile(rf"{NO.pattern}|wt|wild.?type|neg(?:ative)?|absent|野生型?|阴性")
_PRESENT = re.compile(
    rf"{YES.pattern}|mut(?:ant|ated)?|pos(?:itive)?|present|突变型?|阳性|(?:p\.)?[a-z*]{{1,3}}\d+[a-z*_=].*"
    r"|(?:missense|nonsense|frame.?shift|in.?frame|splice|multi.hit).*"
)


@dataclass(frozen=True, eq=False)
class Measurements:
    """`values` is samples x names. `unlisted` is the value of a feature that the table does not name.

    `categories` has each column of words that was read, with the places of its levels' columns of 0 and 1.
    """

    names: list[str]
    values: Floats
    samples: list[str]
    owners: list[Owner | None]
    notices: tuple[Notice, ...] = ()
    unlisted: float = np.nan
    categories: dict[str, range] = field(default_factory=dict)


def measure(layout: Layout) -> Measurements:
    columns = list(zip(layout.grid.names, layout.grid.columns, strict=True))
    for name, cells in columns:
        if (normal := _normal_rows(name, cells)) is not None:
            owners = zip(layout.owners, normal, strict=True)
            layout = replace(layout, owners=[replace(o, rank=None) if o and out else o for o, out in owners])
    genes = next((cells for name, cells in columns if cells.texts and FEATURE_HEADING.fullmatch(words(name))), None)
    if genes is not None:
        return _long_list(layout, genes)
    if (rows := np.median(list(Counter(owner.rows for owner in layout.owners if owner).values()))) > MOST_SAMPLES:
        raise InputError(
            f"It has about {rows:,.0f} rows for each patient, as a list of segments or visits does. Give a table with "
            'one row for each sample, or head the column that names what each row measures "feature".'
        )
    return _matrix(layout)


def _normal_rows(name: str, cells: Cells) -> Flags | None:
    """Which rows are of normal tissue, if this column tells."""
    if not cells.texts:
        coded = name[:6].lower() == "sample" and _TISSUE_CODE.fullmatch(words(name))
        return (cells.numbers >= 10) & (cells.numbers < 30) if coded else None
    if not (_TISSUE.fullmatch(words(name)) or any(_TUMOUR.fullmatch(words(text)) for text in cells.texts[:5])):
        return None
    return cells.spread(np.array([says(_NORMAL, text) for text in cells.texts]), False)


def _matrix(layout: Layout) -> Measurements:
    grid = layout.grid
    decimal = grid.decimal or usual_mark(text for cells in grid.columns for text in cells.texts[:100])
    names: list[str] = []
    columns: list[Floats] = []
    slips: list[Notice] = []
    unread, categories = [], {}
    for name, cells in zip(grid.names, grid.columns, strict=True):
        if not name or _BOOKKEEPING.match(name) or _normal_rows(name, cells) is not None:
            continue
        column = Column(name, cells, decimal)
        if cells.texts and says(REMARK, name):
            unread.append(f'"{name}"')
            continue
        numbers = cells.numbers if cells.codes is None else _numbers(column)
        if numbers is None and name not in categories and (levels := _levels(column)):
            categories[name] = range(len(names), len(names) + len(levels))
            names += [f"{name}={level}" for level in levels]
            columns += levels.values()
        elif numbers is None:
            unread.append(f'"{name}"')
            slips += column.mixture_notices
        else:
            names.append(name)
            columns.append(numbers)
            slips += column.number_notices if cells.texts and numbers is column.numbers else ()
    if not names:
        none = "It holds no measurements: beside the IDs, no column has numbers or a few categories."
        raise InputError(joined(none, *map(str, slips[:1])))
    unique, _ = tidy.unique_names(names)
    notices = few(slips)
    if repeated := quoted(new for new, old in zip(unique, names, strict=True) if new != old):
        notices.append(Notice(f"Some names repeat. The later ones are called {listing(repeated)}."))
    if unread:
        notices.append(Notice(f"Left out {count(len(unread), 'column')} of words, dates or IDs: {listing(unread)}."))
    return Measurements(unique, np.array(columns).T, layout.samples, layout.owners, tuple(notices), np.nan, categories)


def _numbers(column: Column) -> Floats | None:
    """A column with words in it. Calls such as `WT` and `V600E` become 0 and 1."""
    cells, texts = column.cells, [plain(text) for text in column.cells.texts[:2000]]
    calls = [0.0 if _ABSENT.fullmatch(text) else 1.0 if _PRESENT.fullmatch(text) else np.nan for text in texts]
    called = all(call >= 0 or is_missing(text) for call, text in zip(calls, texts, strict=True))
    if called and len(texts) == len(cells.texts) and not (cells.numbers > 1).any():
        return np.where(
            cells.spread(np.ones(len(texts), dtype=bool), False), cells.spread(np.array(calls), 0.0), cells.numbers
        )
    # NHS is a gene as well as a kind of ID.
    is_id = says(IDENTIFIER, column.name) and not column.name.isalpha() and not (column.numbers % 1 > 0).any()
    return None if is_id or (column.kind != "number" and column.has_words) else column.numbers


def _levels(column: Column) -> dict[str, Floats]:
    """A column of 0 and 1 for each level, if this is a category."""
    if column.kind != "category" or says(IDENTIFIER, column.name) or len(column.labels.categories) > MOST_LEVELS:
        return {}
    codes, levels = column.labels.codes, column.labels.categories
    return {level: np.where(codes < 0, np.nan, codes == code) for code, level in enumerate(levels)}


def _long_list(layout: Layout, genes: Cells) -> Measurements:
    """A row for each sample and gene: a list of mutations such as a MAF, or of one measured value."""
    grid = layout.grid
    others = {name: cells for name, cells in zip(grid.names, grid.columns, strict=True) if name and cells is not genes}
    numeric = [name for name, cells in others.items() if Column(name, cells, ".").kind == "number"]
    numeric = [name for name in numeric if not says(IDENTIFIER, name)]
    gene_of_row, names = pd.factorize(np.array([text or None for text in texts_of(genes)], dtype=object), sort=True)
    # A sample is an ID with a tissue: one ID may have both tumour and normal rows.
    keys = list(zip(layout.samples, layout.owners, strict=True))
    places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    sample_of_row, listed = np.array([places[key] for key in keys]), gene_of_row >= 0
    samples, owners = [key[0] for key in places], [key[1] for key in places]
    if numeric and not any(says(_VARIANT, name) for name in others):
        if len(numeric) > 1:
            raise InputError(
                f"It has a row for each patient and gene, and several columns of values ({listing(numeric)}). "
                "Keep only the one to be used."
            )
        values = pd.Series(Column(numeric[0], others[numeric[0]], grid.decimal).numbers[listed])
        means = values.groupby([sample_of_row[listed], gene_of_row[listed]]).mean().unstack()
        return Measurements(names.tolist(), means.reindex(range(len(places))).to_numpy(), samples, owners)
    silent = np.zeros(len(listed), dtype=bool)
    effects = [name for name, cells in others.items() if cells.texts and _EFFECT.fullmatch(words(name))]
    for name in sorted(effects, key=lambda each: "classification" not in words(each))[:1]:
        silent = others[name].spread(np.array([bool(_SILENT.fullmatch(plain(t))) for t in others[name].texts]), False)
    mutated = np.zeros((len(places), len(names)))
    mutated[sample_of_row[listed & ~silent], gene_of_row[listed & ~silent]] = 1
    text = (
        "It was read as a list of mutations: a gene is 1 where a patient has one and otherwise 0. A patient with no "
        "row in the list counts as not sequenced."
    )
    text += f" Left out {count(int(silent.sum()), 'silent or non-coding variant')}." * bool(silent.any())
    return Measurements(names.tolist(), mutated, samples, owners, (Notice(text),), unlisted=0.0)
