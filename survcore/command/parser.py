"""What can be typed, and the help that says so."""

import os
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from pathlib import Path
from typing import NoReturn

from survcore import __version__
from survcore.command import options as shared
from survcore.command.horizons import FURTHER

SUFFIX = ".survmodel"
ABOUT = """With no command, open the Survcore dashboard on this computer.
The commands do the same work in batch, and leave your saved studies alone."""
ENDING = """examples:
  survcore inspect cohort.csv
  survcore train cohort.csv -o colon.survmodel
  survcore validate colon.survmodel other-hospital.csv --horizon 5y
  survcore predict colon.survmodel patients.xlsx --horizon 5y -o scores.xlsx
  survcore report colon.survmodel -o report.pdf

exit codes: 0 done, 1 input that you can mend, 2 wrong usage, 130 interrupted.
Survcore is a research tool, not a medical device."""
# For each command: its line in the list, its forms, its description and its examples.
COMMANDS = {
    "inspect": (
        "say how a file is read as a cohort",
        ["COHORT"],
        "Say how a file is read as a cohort. Whatever the options leave open is proposed.",
        ["cohort.csv", "cohort.csv --time os_days --event status --event-value Dead --save-recipe recipe.json"],
    ),
    "train": (
        "train and test models on a cohort, and write a model file",
        ["COHORT [-o MODEL.survmodel]"],
        "Do what the Train page does: test each kind of model on held-out patients, and\n"
        "keep the simplest that does as well as any. With --table, fuse the tables.\n"
        "The file also holds the model's recommender and its tests, and no patient's row.",
        [
            "cohort.csv",
            "cohort.csv --time time_days --event death --treatment arm --randomised -o colon.survmodel",
            "export.xlsx --recipe recipe.json --model cox --report report.pdf",
            "clinical.csv --table genes=expression.csv",
        ],
    ),
    "validate": (
        "test a model file on other patients, or cross-validate on a cohort",
        ["MODEL.survmodel OTHER_COHORT", "COHORT", "MODEL.survmodel"],
        "Test a model file on other patients, or cross-validate on a cohort.\n"
        "With a model file alone, show the tests that it carries.",
        [
            "colon.survmodel other-hospital.csv --horizon 5y",
            "colon.survmodel theirs.xlsx --time os_months --event died --column age=age_at_dx",
            "cohort.csv --model cox --horizon 1y 5y -o scores.csv",
        ],
    ),
    "predict": (
        "score a list of patients, with treatment advice",
        ["MODEL.survmodel PATIENTS [-o FILE]", "MODEL.survmodel --template [-o FILE]"],
        "Give each patient's chances with 95% intervals, and treatment advice if the model\n"
        "file has a recommender. The list needs no outcome, and an empty cell is unknown.\n"
        'The columns "scored" and "note" say which rows need a second look, and why.',
        [
            "colon.survmodel --template -o patients.xlsx",
            "colon.survmodel patients.xlsx --horizon 1y 5y -o scores.xlsx",
            "fused.survmodel patients.csv --table genes=expression.csv > scores.csv",
        ],
    ),
    "report": (
        "write a model's report, or one patient's, as a PDF",
        [
            "MODEL.survmodel [OTHER_COHORT]",
            "COHORT",
            "MODEL.survmodel PATIENTS --patient ID",
            "MODEL.survmodel --set NAME=VALUE ...",
        ],
        "Write the report of a model file, with its test on other patients if they are given.\n"
        "From a cohort, train first; that report also describes the patients.\n"
        "With --patient or --set, write that patient's page instead.",
        [
            "colon.survmodel -o report.pdf",
            "cohort.csv --recipe recipe.json -o report.pdf",
            "colon.survmodel patients.xlsx --patient 001 --horizon 5y -o patient.pdf",
            "colon.survmodel --set age=61 sex=female nodes=3 --handout -o options.pdf",
        ],
    ),
}


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"survcore: {message.rstrip('.')}. See {self.prog} --help.\n")


def parse(arguments: list[str]) -> Namespace:
    """Besides the options, a command gets `file` (of patients), `model_file` and `kind`, each of which may be None."""
    parser, commands = _parsers()
    options, later = parser.parse_known_args(_with_horizons_joined(arguments))
    parser = commands.get(options.command, parser)
    if later and (options.command is None or any(each.startswith("-") for each in later)):
        parser.error(f"unrecognized arguments: {' '.join(later)}")
    if options.command is not None:
        _sort_files(parser, options, [*options.files, *later])
        _check(parser, options)
    return options


def _parsers() -> tuple[Parser, dict[str, Parser]]:
    parser = Parser("survcore", description=ABOUT, epilog=ENDING, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--version", action="version", version=f"survcore {__version__}")
    about = "the port to serve on (default: the first free one from 8501)"
    parser.add_argument("--port", type=shared.whole(1, 65535, "a port"), help=about)
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    about = "serve a department, with the provider and users in this file"
    parser.add_argument("--sign-in", metavar="FILE", help=about)
    parser.add_argument("--address", help="the address to listen on (default: 127.0.0.1); others need --sign-in")
    parser.add_argument("--cluster", metavar="ADDRESS", help=shared.CLUSTER)
    adder, commands = parser.add_subparsers(title="commands", dest="command"), {}
    for name, (line, forms, about, examples) in COMMANDS.items():
        commands[name] = command = adder.add_parser(
            name,
            prog=f"survcore {name}",
            help=line,
            usage="\n       ".join(f"survcore {name} {form} [options]" for form in forms),
            description=about,
            epilog="\n  ".join(["examples:", *(f"survcore {name} {each}" for each in examples)]),
            formatter_class=RawDescriptionHelpFormatter,
        )
        about = "patients as CSV or text, Excel, SPSS, Stata, SAS or Parquet"
        about += "; or a model file" * (name not in ("inspect", "train"))
        command.add_argument("files", nargs="*", metavar="FILE", help=about)
    _add_options(**commands)
    return parser, commands


def _add_options(inspect: Parser, train: Parser, validate: Parser, predict: Parser, report: Parser) -> None:
    kinds = f"{', '.join(shared.MODELS)} (default: best, or with --table fused)"
    shared.add_common(
        train, "the model file (default: named after the cohort)", f"which to keep: {kinds}", "when to test it"
    )
    train.add_argument("--report", metavar="FILE", help="also write the model's report, as a PDF")
    for command in (inspect, train):
        command.add_argument("--save-recipe", metavar="FILE", help="write the choices that were used to this file")

    either = f"the model file; or, for a cohort, one of {kinds}"
    shared.add_common(validate, "also write the scores, as .csv or .xlsx", either, "one or more times to test at")
    validate.add_argument("--predictions", metavar="FILE", help="also write each patient's outcome and predicted risk")
    shared.add_matching(validate, extrapolation=False)

    about = "a .csv or .xlsx file (default: CSV on standard output)"
    shared.add_common(predict, about, "the model file", "one or more times to predict at")
    predict.add_argument("--template", action="store_true", help="write a blank list to fill in")
    predict.add_argument("--id", metavar="COLUMN", help="the column of patient IDs (found out if not given)")
    predict.add_argument("--no-intervals", action="store_true", help="leave out the 95%% intervals, which is quicker")
    predict.add_argument("--no-advice", action="store_true", help="leave out the treatment advice, which is quicker")

    shared.add_common(report, "the PDF (default: named after the model or cohort)", either, "the time to report on")
    report.add_argument("--patient", metavar="ID", help="the patient's ID in the file, or their row if it has no IDs")
    about = "a patient's values; those left out are unknown"
    report.add_argument("--set", type=shared.pair, nargs="+", action="extend", metavar="NAME=VALUE", help=about)
    report.add_argument("--handout", action="store_true", help="the patient's treatment options, not their outlook")
    for command in (predict, report):
        about = "the least benefit worth a treatment, in patients of 100 (default: 0)"
        command.add_argument("--worthwhile", type=shared.whole(0, 99), default=0, metavar="N", help=about)
        shared.add_matching(command)
    shared.add_reading(predict)
    for command in (inspect, train, validate, report):
        shared.add_cohort(command)
    for command in (train, validate, report):
        shared.add_training(command)


def _with_horizons_joined(arguments: list[str]) -> list[str]:
    joined: list[str] = []
    for each in arguments:
        if len(joined) > 1 and joined[-2] in shared.HORIZON_FLAGS and FURTHER.fullmatch(each) and not _is_file(each):
            joined[-1] += f" {each}"
        else:
            joined.append(each)
    return joined


def _sort_files(parser: Parser, options: Namespace, files: list[str]) -> None:
    """The model file may come first or second, or after --model."""
    named, takes_model = getattr(options, "model", None), options.command not in ("inspect", "train")
    options.kind = named.lower() if named and named.lower() in shared.MODELS and options.command != "predict" else None
    if named and not options.kind and not (takes_model and (_is_file(named) or Path(named).suffix)):
        parser.error(f'--model is one of {", ".join(shared.MODELS)}{", or a model file" * takes_model}, not "{named}"')
    models = [named] if named and not options.kind else [each for each in files if _is_model(each)]
    if takes_model and not models and (len(files) == 2 or options.command == "predict"):
        models = [each for each in files[:1] if len(files) == 2 or options.template]
    others = [each for each in files if each not in models]
    if models and not takes_model:
        parser.error(f'"{models[0]}" is a model file, where a cohort is needed{"; write one with -o" * bool(others)}')
    if len(models) > 1 or len(others) > 1:
        parser.error(
            f"too many files: {', '.join(files)}{'; give a further table with --table' * ('table' in options)}"
        )
    options.model_file, options.file = next(iter(models), None), next(iter(others), None)


def _check(parser: Parser, options: Namespace) -> None:
    """An option that would have no effect is refused, so that nobody believes it had one."""
    model, file, given = options.model_file, options.file, {name for name, value in vars(options).items() if value}
    given |= {"seed"} if getattr(options, "seed", None) is not None else set()
    faults = {
        "give a cohort's file": not (model or file) and options.command != "predict",
        "give a model file and a list of patients": options.command == "predict"
        and not (model and (file or options.template)),
        "--template takes no list of patients": "template" in given and file,
        "a model file is trained already, so options for training do not apply": model
        and given & {"kind", *shared.TRAINING},
        "--table and --column go with a file of patients": not file and given & {"table", "column"},
        "--column goes with a model file": not model and "column" in given,
        "--predictions needs a file of patients": not file and "predictions" in given,
        "--patient needs the file that lists them": not file and "patient" in given,
        "--set goes with a model file alone": "set" in given and file,
        "--handout needs --patient or --set": "handout" in given
        and not (given & {"patient", "set"} or (model and file)),
        "a report is at one horizon": options.command == "report" and len(options.horizon) > 1,
        "--model fused needs a --table": options.kind == "fused" and "table" not in given,
        f"--model {options.kind} reads no --table": options.kind not in (None, "best", "fused") and "table" in given,
    }
    if message := next((message for message, found in faults.items() if found), None):
        parser.error(message)


def _is_file(name: str) -> bool:
    return os.path.isfile(name)  # noqa: PTH113 - Path.is_file raises for a name that is too long


def _is_model(name: str) -> bool:
    """By its suffix, or by the header that a model file starts with."""
    if name.lower().endswith(SUFFIX) or not (_is_file(name) and os.access(name, os.R_OK)):
        return name.lower().endswith(SUFFIX)
    with Path(name).open("rb") as file:
        return file.read(10)[5:] == b'\0\0\0{"'
