import pytest

from survcore.causes import free_of, had, had_instead


@pytest.mark.parametrize(
    ("causes", "event", "instead", "free"),
    [
        (("progression", "death"), "had progression", "died first", "alive without progression"),
        (("death", "transplant"), "died", "had a transplant first", "alive without transplant"),
        (("prostate cancer death", "other death"), "died of prostate cancer", "died of other causes", "alive"),
        (("cardiac death", "transplant"), "had cardiac death", "had a transplant first", "free of any event"),
        (
            ("relapse", "Dead", "graft loss"),
            "had relapse",
            "died or had graft loss first",
            "alive without relapse or graft loss",
        ),
        (("the event", "status 2"), "had the event", "had status 2 first", "free of any event"),
    ],
)
def test_competing_causes_in_words(causes, event, instead, free):
    assert (had(causes[0]), had_instead(causes), free_of(causes)) == (event, instead, free)


def test_one_cause_in_words():
    said = [free_of([cause]) for cause in ("death", "cancer death", "recurrence or death")]
    assert said == ["alive", "free of cancer death", "free of recurrence or death"]
