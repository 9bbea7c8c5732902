"""Sessions on both databases, by a clock that the test moves."""

import pytest

from app.audit.trail import Trail
from app.auth.principal import Credentials, SessionEndedError
from app.auth.sign_in.attempt import Person
from app.auth.sign_in.policy import SignInPolicy
from app.auth.sign_in.sessions import Sessions
from app.auth.sign_in.site import Site
from tests.support.audit import exported

pytestmark = pytest.mark.anyio

ISSUER = "https://login.example.org"
ADA = Person(issuer=ISSUER, subject="7", name="ada", groups=["Eye", "Safety", "Canteen"])


@pytest.fixture
def wait(monkeypatch):
    now = [10**15]
    monkeypatch.setattr("app.auth.sign_in.sessions.now_us", lambda: now[0])
    return lambda minutes: now.insert(0, now[0] + int(minutes * 60e6))


@pytest.fixture
async def trail(store):
    trail = Trail(store, enabled=False)
    await trail.start()
    yield trail
    await trail.close()


def replica(trail, **changes):
    groups = {"Eye": ["records"], "Safety": ["monitoring"]}
    policy = SignInPolicy(**{"issuer": ISSUER, "client_id": "c", "groups": groups} | changes)
    return Sessions(policy, Site("https://clinfer.example.org"), trail)


def holder(*secrets):
    cookies = "; ".join(f"__Host-clinfer-session={secret}" for secret in secrets)
    return Credentials(b"", {b"cookie": cookies.encode()}, "/tasks", "127.0.0.1")


async def test_use_on_any_replica_keeps_a_session_and_idleness_ends_it(trail, wait):
    secret = await replica(trail).begin(ADA)
    for _ in range(3):
        wait(14)
        assert (await replica(trail).identify(holder(secret))).rights == {"records", "monitoring"}
    wait(15)
    with pytest.raises(SessionEndedError):
        await replica(trail).identify(holder(secret))


async def test_use_does_not_keep_it_for_ever(trail, wait):
    sessions = replica(trail, max_hours=0.25)
    secret = await sessions.begin(ADA)
    wait(10)
    assert await sessions.identify(holder(secret))
    wait(10)
    with pytest.raises(SessionEndedError):
        await sessions.identify(holder(secret))


async def test_a_changed_policy_holds_for_open_sessions(trail):
    credentials = holder(await replica(trail).begin(ADA))
    assert (await replica(trail, groups={"Eye": []}).identify(credentials)).rights == set()
    for changes in ({"groups": {"Breast": []}}, {"issuer": "https://other.example.org"}):
        with pytest.raises(SessionEndedError):
            await replica(trail, **changes).identify(credentials)


async def test_ending_one_leaves_the_others(trail):
    sessions = replica(trail)
    first, second = await sessions.begin(ADA), await sessions.begin(ADA)
    await sessions.end(first)
    with pytest.raises(SessionEndedError):
        await sessions.identify(holder(first))
    assert await sessions.identify(holder(second))
    assert await sessions.identify(holder(second, "planted")) is None


async def test_little_is_kept_and_not_for_long(trail, store, wait):
    await replica(trail).begin(ADA)
    wait(16)
    secret = await replica(trail).begin(ADA)
    [row] = store.database.run("SELECT * FROM audit_state")
    assert secret not in str(row)
    assert "Canteen" not in str(row)
    assert exported(store) == []  # The trail is off.


async def test_a_backup_holds_no_session(trail, place, new_place, tmp_path):
    await replica(trail).begin(ADA)
    place.run("audit", "backup", tmp_path / "backup.db")
    restored = new_place("sqlite")
    restored.run("audit", "restore", tmp_path / "backup.db")
    with restored.open() as store:
        assert store.database.run("SELECT * FROM audit_state") == []
