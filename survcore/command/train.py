"""`survcore train`."""

from argparse import Namespace

from survcore.command import cohorts
from survcore.command.console import Console
from survcore.command.files import MODEL, PDF, Outputs, stem_of
from survcore.command.inspect import recipe_output
from survcore.command.scratch import scratch_home
from survcore.data.cohort import Notice
from survcore.study import recommending, sharing
from survcore.study.modelling.scoring import Scoring, shared_horizon
from survcore.study.modelling.trained import Trained
from survcore.study.study import Study, open_study
from survcore.words import listing


def run(options: Namespace) -> None:
    console, outputs, stem = Console(options.quiet), Outputs(options), stem_of(options.file)
    model_file = outputs.claim(options.output, MODEL, stem + MODEL[0])
    report, recipe = outputs.optional(options.report, PDF, f"{stem}-report.pdf"), recipe_output(options, outputs)
    with scratch_home():
        study = cohorts.trained(cohorts.confirmed(options, console), options, console)
        in_use = Trained.in_use(study)
        scoring = Scoring.held_out(in_use)
        console.say(f"The model is {in_use.title}.")
        if scoring.nearest(horizon := shared_horizon(study)):
            console.say(scoring.panel(horizon).make().headline)
        study = with_recommender(study, console)
        with console.job("Testing at each horizon") as job:
            contents = {model_file: sharing.model_file(study, job.monitor)}
        if report:
            contents[report] = report_of(study, console)
        if recipe:
            contents[recipe] = f"{study.choice('recipe')}\n".encode()
    console.write(contents)


def with_recommender(study: Study, console: Console) -> Study:
    if not Trained.in_use(study).cohort.treatment:
        return study
    wanted = recommending.own_fit(study)
    with console.job(wanted.step) as job:
        fitted = wanted.result(job.monitor)
    if fitted.recommender is None:
        console.notices([Notice(f"There is no treatment advice. {fitted.problem}", warning=True)])
    else:
        arms = listing(fitted.recommender.names.values(), 12)
        console.say(f"Its recommender compares {arms}. {fitted.recommender.source}")
        console.notices(notice for notice in fitted.recommender.notices if notice.warning)
        if not fitted.recommender.basis.randomised:
            console.notices([Notice("If treatment was allocated by chance, give --randomised.")])
    return open_study(study.id)


def report_of(study: Study, console: Console) -> bytes:
    from survcore.study.reporting import model_report

    with console.job("Writing the report") as job:
        return model_report(study, job.monitor)
