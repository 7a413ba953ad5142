"""One real server with sign-in, and its users."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from survcore.study.owner import acting_for
from survcore.study.study import list_studies, open_study
from tests.browser.driving import SURVCORE, free_port, serving
from tests.server.provider import UNVERIFIED, providing, write_sign_in
from tests.server.visiting import PATIENCE, Visitor
from tests.simulated import export
from tests.studies import QUICK, confirmed

TEN = [f"user{number}@clinic.example" for number in range(10)]
FIRST, SECOND, LEAVER, DELETER = (f"{name}@clinic.example" for name in ("first", "second", "leaver", "deleter"))
EVERYONE = [*TEN, FIRST, SECOND, LEAVER, DELETER, UNVERIFIED]


@pytest.fixture(scope="module")
def department(tmp_path_factory):
    home, port, visitors = tmp_path_factory.mktemp("department"), free_port(), []
    with providing() as provider:

        def allow(users):
            return write_sign_in(home / "sign-in.toml", users, f"http://127.0.0.1:{port}", provider)

        def tab(email):
            visitors.append(Visitor(address, email).connect())
            return visitors[-1]

        with serving(home, (SURVCORE, "--sign-in", allow(EVERYONE), "--port"), port) as address:
            yield SimpleNamespace(home=home, address=address, allow=allow, tab=tab)
            for visitor in visitors:
                visitor.socket.close()


@pytest.fixture(autouse=True)
def home(department, monkeypatch):
    monkeypatch.setenv("SURVCORE_HOME", str(department.home))
    return department.home


def marked(email):
    """A cohort with a column that is named after its owner."""
    return export().rename(columns={"age": f"age{email.partition('@')[0]}x"})


def study_of(email):
    with acting_for(email):
        return confirmed(marked(email))


def test_ten_users_two_of_them_training_see_no_error_and_only_their_own(department, home):
    def work(number):
        email = TEN[number]
        tab = department.tab(email)
        tab.visit("")
        tab.upload(f"user{number}x.csv", marked(email).to_csv(index=False).encode())
        tab.page = "data"
        tab.click("Yes, that is right")
        with acting_for(email):
            (study,), _ = list_studies()
            if number < 2:
                study.save(pending=vars(QUICK))
                tab.visit("train")
            deadline = time.monotonic() + PATIENCE
            while number < 2 and open_study(study.id).choice("pending") and time.monotonic() < deadline:
                time.sleep(0.1)
        assert ("alive at 5 years" if number < 2 else "There is no model yet") in tab.visit("patient")
        assert f"user{number}x" in tab.visit("")
        return tab

    logged = len((home / "server.log").read_text())
    with ThreadPoolExecutor(10) as pool:
        tabs = list(pool.map(work, range(10)))
    for number, tab in enumerate(tabs):
        assert tab.errors == []
        assert set(re.findall(rb"user(\d)", tab.heard)) == {b"%d" % number}
    assert "File " not in (home / "server.log").read_text()[logged:]


def test_nothing_is_served_before_signing_in(department):
    stranger = Visitor(department.address)
    for path in ("/", "/patient", "/media/a.pdf", "/_stcore/metrics", "/_stcore/host-config"):
        assert stranger.get(path).status_code == 401
    stranger.web.cookies["_streamlit_user"] = "not signed by this server"
    assert "Sign in" in stranger.get("/").text
    with pytest.raises(InvalidStatus, match="403"):
        stranger.connect()
    assert stranger.put("tab", "a.csv", b"a").status_code == 401


@pytest.mark.parametrize(
    ("email", "why"), [(UNVERIFIED, "no verified e-mail"), ("<b>@other.example", "&lt;b&gt;@other.example is not on")]
)
def test_an_unverified_or_unlisted_address_is_told_why(department, email, why):
    visitor = Visitor(department.address, email)
    assert visitor.door.status_code == 403
    assert why in visitor.door.text
    with pytest.raises(InvalidStatus, match="403"):
        visitor.connect()


def test_a_study_its_downloads_and_its_uploads_are_their_owners_alone(department):
    study, first, second = study_of(FIRST), department.tab(FIRST.upper()), department.tab(SECOND)
    assert "No study is open" in second.visit("train", study.id)
    assert "240 patients" in first.visit("data", study.id)
    first.expand("Table 1")
    button = first.find("download_button")
    url = first.ask_for(button)
    assert not second.ask_for(button)
    for _ in range(2):  # Streamlit alone would have dropped the download by now
        second.visit("")
    assert second.get(url).status_code == 404
    assert Visitor(department.address).get(url).status_code == 401
    assert (first.get(url).status_code, first.get(url).headers["Cache-Control"]) == (200, "no-store")
    assert second.put(first.tab, "a.csv", b"a").status_code == 404
    assert b"agefirstx" in first.heard
    assert b"agefirstx" not in second.heard


def test_deleting_takes_a_study_off_the_disk_the_other_tab_and_the_downloads(department):
    study, here, there = study_of(DELETER), department.tab(DELETER), department.tab(DELETER)
    there.visit("data")
    there.expand("Table 1")
    url = there.ask_for(there.find("download_button"))
    there.put(there.tab, "hospital.csv", b"rows" * 1000).raise_for_status()

    here.visit("")
    here.click("Delete for good")
    assert "Welcome to Survcore" in there.drawn()
    assert there.get(url).status_code == 404
    assert list(study.folder.parent.iterdir()) == []
    here.put(here.tab, "later.csv", b"7 bytes")
    assert re.findall(r"UploadedFileManager.*} (\d+)", here.get("/_stcore/metrics").text) == ["7"]


def test_removal_from_the_list_ends_an_open_tab(department):
    tab = department.tab(LEAVER)
    tab.visit("")
    department.allow(set(EVERYONE) - {LEAVER})
    assert tab.get("/").status_code == 403
    with pytest.raises(ConnectionClosed):
        tab.visit("")


def test_signing_out_ends_the_browsers_other_tabs(department):
    here, there = department.tab(SECOND), Visitor(department.address)
    there.web.cookies.update(here.web.cookies)
    there.connect().visit("")
    here.visit("")
    here.send(
        rerun_script={"widget_states": {"widgets": [{"id": here.find("button", "Sign out").id, "trigger_value": True}]}}
    )
    assert here.get(here.until("auth_redirect").url).status_code == 401
    assert there.until("auth_redirect").url == "/"
    assert there.get("/").status_code == 401
    assert Visitor(department.address, SECOND).door.status_code == 200
