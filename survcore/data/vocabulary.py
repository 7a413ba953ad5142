"""What clinicians call their columns and their status values, in English and Chinese, with the commonest
words of German, French and Spanish.

Patterns match `words(name)`: lower-case words with single spaces between them.
"""

import re
import unicodedata
from functools import lru_cache

_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_WORD = re.compile(r"[a-z0-9]+|[^\W_a-z0-9]+")
_ACCENT = re.compile(r"(?<=[A-Za-z])[\u0300-\u036f]+")


@lru_cache(maxsize=256)
def words(name: str) -> str:
    """`OS.time`, `os_time` and `OsTime` are all `os time`, and `Décès` is `deces`."""
    if not name.isascii():
        name = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", name)))
    return " ".join(_WORD.findall(name if name.islower() else _CAMEL.sub(" ", name).lower()))


def any_of(whole_words: str, anywhere: str = r"(?!)") -> re.Pattern[str]:
    return re.compile(rf"\b(?:{whole_words})\b|{anywhere}")


def says(pattern: re.Pattern[str], name: str) -> bool:
    return pattern.search(words(name)) is not None


# Identity and bookkeeping.
PATIENT_ID = re.compile(
    r"(?:bcr )?(?:patient|pat|pt|subject|subj|participant|person|case|record|study) ?"
    r"(?:id|identifier|no|nr|num|number|code|barcode)|id|pid|pidnum|usubjid|mrn|patient|subject|participant"
    r"|medical record (?:no|number)|(?:患者|病人|病例|受试者)(?:编号| ?id)|住院号|病案号|病历号|编号"
)
IDENTIFIER = any_of(
    r"id|ids|uuid|guid|mrn|barcode|identifier|ssn|nhs|accession|name|surname|initials|phone|telephone|mobile|email"
    r"|address|postcode|zip|^(?:patient|subject|row)$|usubjid|patid|ptid|subjid|pid|sno|rownames|unnamed"
    r"|pidnum|idnum|idno|seqno|^(?:no|nr|column 1)$"
    r"|(?:patient|subject|record|case|hospital|chart|study|serial|sample|registry) (?:no|nr|num|number|code)",
    "编号|序号|姓名|住院号|病案号|病历号|身份证|电话|地址",
)
MEASURE = any_of(r"age|weight|height|score|size|count|level|days?|months?|years?")
REMARK = any_of(r"comments?|notes?|remarks?|free ?text", "备注")
SPLIT = re.compile(r"train(?:ing)?|test(?:ing)?|val(?:id|idation)?|holdout|训练集|测试集|验证集")
TOTAL = re.compile(
    r"(?:(?:grand|sub) ?)?(?:totals?|sum|mean|average|median|count|summe|gesamt|合计|总计|小计|平均值?|均值)"
    r"(?: (?:n|all|patients|rows|cases|\d+))*"
)
FEATURE_HEADING = re.compile(
    r"(?:gene|feature|probe|variable|hugo|ensembl|transcript|protein)s?(?: (?:id|name|symbol))?|symbol|id ref|基因"
)
TREATMENT = re.compile(
    r"(?:(?:study|assigned|planned|randomi[sz]ed) )?(?:treatment|treat|trt|tx|rx|arm|therapy|regimen|intervention)"
    r"(?: (?:arm|group|assigned|received))?|trt0?1?[pa]|allocation|治疗(?:方案|方式|组)?|分组|组别"
)
THERAPY = re.compile(
    r"(?:adjuvant )?(?:(?:hormone|hormonal|endocrine|chemo|radio|radiation|immuno|targeted) ?(?:therapy|treatment)"
    r"|chemo|hormon|horth|hor th)|化疗|放疗|内分泌治疗"
)

# Time.
UNITS = {
    "hours": any_of("hours?|hrs", "小时"),
    "days": any_of(r"days?|tagen?|jours|dias|(?:surv|fu|os|time)days|(?<=time )d", "天|日数|(?<= )日$"),
    "weeks": any_of("weeks?|wks?", "周"),
    "months": any_of("months?|monaten?|mois|meses|mos?|mons|mths?|(?:surv|fu|os|time)months", "月"),
    "quarters": any_of("quarters?", "季度"),
    "years": any_of("years?|yrs?|jahren?|ans|annees|anos|(?:surv|fu|os|time)years", "年(?!龄)"),
}
DURATION = any_of(
    r"time|duration|t|tte|aval|[a-z]{1,4}time|survt|lenfol|fu|follow ?up|survival|surv|os"
    r"|uberlebenszeit|survie|suivi|supervivencia|seguimiento",
    "时间|生存期",
)
DATE = any_of(r"date|dt|dob|dod|[a-z]{1,6}(?<!up)(?<!vali)(?<!candi)(?<!se)date", "日期|时间")
NOT_FOLLOW_UP = any_of(
    r"^(?:year|month|day|week|hour|quarter)$|start|onset|age|birth|since|pack|stage|prothrombin|protime|pt|ptt", "年龄"
)
BIRTH = any_of("birth|born|dob|birthdate", "出生")
ORIGIN = any_of(
    r"randomi[sz]\w+|rand\w*|entry|enrol\w*|start|baseline|index|diagnosis|dx|surgery|operation|admi\w+",
    "入组|确诊|诊断|手术|入院",
)
ENTRY = any_of(
    r"^(?:delayed |late |study )?entry|tstart|truncation|to (?:entry|enrol\w*|sequenc\w*|consent)"
    r"|^(?:enrol|sequenc)\w* (?:time|days?|weeks?|months?|years?)"
)
LAST_SEEN = any_of(
    r"last (?:known|seen|contact|visit|alive|news|follow\w*|fu)|follow ?up|fu|fup|fdate|end|exit|censor\w*",
    "随访|末次|截止",
)

# The status column and its values.
STATUS = any_of(r"status|event|outcome|fstat|fustat|delta|failure|fail|e|cens|censor\w*|cnsr|alive", "状态|结局|事件")
OTHER_STATUS = re.compile(
    r"\b(?!(?:status|event|outcome|first|any|patient|primary|final|current|last|follow|up|followup|fu|is|of|at|study)\b)"
    r"[a-z]\w* (?:status|outcome)\b"
)
CENSOR_NAME = any_of(
    r"cens|censor\w*|cnsr|alive|living|surviv(?:ed|or|es)|^survival$|free$|^(?:no|not|without) [a-z]+", "删失|截尾|存活"
)
_DEATH_ABROAD = r"verstorben|gestorben|tod|deces|decedee?|fallecid[oa]|muerte|exitus"
DEATH = any_of(rf"deaths?|dead|died|deceased|expired|mortality|dod|doc|dth|{_DEATH_ABROAD}", "(?<![坏梗])死|去世|病故")
ALL_CAUSE = any_of(r"os|overall survival|vital|survival status", "生存状态|总生存|生存结局")
CAUSE_SPECIFIC = any_of(r"dss|css|bcss|specific", "特异")
RECURRENCE = any_of(r"recur\w*|relaps\w*|rezidiv|recidiv[ae]|rechute", "复发")
PROGRESSION = any_of(r"progress(?:ion|ed|ive)?|ttp", "进展")
RECURRENCE_FREE = any_of(r"rfs|dfs|(?:recurrence|relapse|disease) free", "无病生存|无复发生存")
PROGRESSION_FREE = any_of(r"pfs|progression free", "无进展生存")
HAPPENED = any_of(r"event|failure|failed", "事件")
NOT_HAPPENED = any_of(
    r"alive|living|live|surviv\w+|censor\w*|lost|ltfu|ned|awd|none|free|diseasefree|no evidence|withdr\w+|ongoing"
    r"|lebt|lebend|vivante?|viv[oa]",
    "存活|生存|健在|删失|截尾|失访",
)
NOT_CENSORED = any_of(r"(?:not|non|un) ?(?:censor\w*|surviv\w+|alive)")
_EVENTS = r"(?:event|death|dead|died|deceased|fail|recur|relaps|progress|disease)\w*"
DENIED = any_of(
    rf"(?:no|not|without)(?: evidence of| known)? {_EVENTS}(?: (?:or )?{_EVENTS})*|{_EVENTS} ?free"
    rf"|(?:no|non|nicht|kein|ohne|sans|sin|pas de) (?:{_DEATH_ABROAD}|rezidiv|recidiv[ae]|rechute)"
    r"|non (?:event|recur|relaps|progress)\w*",
    "[未无](?:见|发生)?(?:死亡|复发|进展|事件)",
)
YES, NO = re.compile(r"1|y|yes|ja|oui|s[ií]|checked|是|有"), re.compile(r"0|n|no|nein|non|unchecked|否|无")

# What is only known once follow-up has begun.
ENDPOINT = any_of(r"os|dss|css|bcss|dfs|dfi|pfs|pfi|rfs|efs|mfs|dmfs|lrfs|ttp|ttr|cod|los|fu|fup")
AFTERWARDS = any_of(
    r"deaths?|died|deceased|dth|\w*dead(?! space)|mortality|vital status|alive|autopsy|surv|surv\d\w*"
    r"|survival|survived|survt"
    r"|survtime|recur\w*|relaps\w*|progress(?:ion|ed)|cens|censor\w*|cnsr|events?|outcome|follow ?up|futime|lenfol"
    r"|last (?:known|seen|contact|visit|observation)|(?:best|overall|first|complete|partial|treatment|tumou?r) response"
    r"|(?:tumou?r|neoplasm cancer) status|(?<!nipple )(?<!vaginal )discharge\w*|[df]stat|fustat"
    rf"|length of stay|slos|readmi\w+|charges|costs?|tot\w?cst|mort\d*|ltfu|{_DEATH_ABROAD}|todes\w+|rezidiv\w*"
    r"|recidiv[ae]|rechute",
    "死亡|死因|生存|存活|复发|进展|随访|结局|转归|出院|住院天数|疗效",
)
EARLIER = any_of(
    r"prior|previous|prev|past|history|hx|family|father|mother|parent\w*|sibling|donor|baseline|pre|before"
    r"|predicted|signature|pathway|ligand|receptor"
    r"|at (?:diagnosis|entry|enrol\w+|randomi[sz]ation|admission|transplant\w*)",
    "既往|家族|基线|术前|史",
)
BEFOREHAND = any_of("score|risk|start of", f"评分|{EARLIER.pattern}")
_FILLER = any_of(r"time|t|status|stat|event|flag|ind|indicator|to|of|in|date|(?:day|week|month|year)s?", "时间|状态")


def unit_in(name: str) -> str | None:
    """The one unit of time that a name mentions. The `5 year` of `5 year survival` is a horizon and not a unit."""
    name = re.sub(r"\d+ ?(?:(?:day|week|month|year|yr)\b|年)", "", words(name))
    found = [unit for unit, pattern in UNITS.items() if pattern.search(name)]
    return found[0] if len(found) == 1 else None


def stem(name: str) -> str:
    """What a time column and its status column have in common: `rfs_days` and `rfs_event` give `rfs`."""
    return re.sub(r"(?<=...)(?:time|days?)$", "", _FILLER.sub("", words(name)).replace(" ", ""))


def is_duration(name: str) -> bool:
    return says(DURATION, name) or unit_in(name) is not None


def is_status(name: str) -> bool:
    return any(says(pattern, name) for pattern in (STATUS, DEATH, ENDPOINT, RECURRENCE, PROGRESSION))
