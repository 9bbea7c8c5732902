import pytest

from app.audit.errors import AuditError
from app.auth.keys import Keyring, add_key, list_keys, revoke_keys
from tests.support.audit import exported, key_name
from tests.support.server import eventually


@pytest.fixture
def keyring(store):
    keyring = Keyring(store)
    keyring.start()
    yield keyring
    keyring.close()


def test_commands_reach_a_running_keyring_and_it_never_opens_again(place, store, keyring):
    assert not keyring.locked
    output = place.run("keys", "add", "pacs").stdout
    key = output.removesuffix("\n").encode()
    eventually(lambda: key_name(keyring, key) == "pacs")
    assert [key_name(keyring, wrong) for wrong in (b"", key[:-1], key + b" ")] == [None] * 3
    assert place.run("keys", "list").stdout.split()[::4] == ["pacs", "active"]

    place.run("keys", "revoke", "pacs")
    eventually(lambda: key_name(keyring, key) is None)
    assert keyring.revoked_name(key) == "pacs"
    assert Keyring(store).locked
    assert "revoked" in place.run("keys", "list").stdout
    assert "no such key left" in place.run("keys", "revoke", "pacs").stderr
    changes = [(record["kind"], record["result"]["name"]) for record in exported(store)]
    assert changes == [("key_added", "pacs"), ("key_revoked", "pacs")]
    assert key[-20:].decode() not in repr((exported(store), list_keys(store)))


def test_a_name_is_used_again_only_by_rotation(store):
    old = add_key(store, "pacs").encode()
    new = add_key(store, "PACS", rotate=True).encode()
    assert [key_name(Keyring(store), key) for key in (old, new)] == ["pacs", "pacs"]
    revoke_keys(store, "pacs", keep_newest=True)
    assert [key_name(Keyring(store), key) for key in (old, new)] == [None, "pacs"]
    revoke_keys(store, "pacs")
    for name in ("pacs", "Pacs"):
        with pytest.raises(AuditError, match="--rotate"):
            add_key(store, name)


def test_a_key_has_the_rights_given_and_a_rotation_keeps_them(place, store):
    def rights(*options):
        secret = place.run("keys", "add", "lab", *options).stdout.strip()
        return Keyring(store).active(secret.encode()).rights

    assert rights("--allow", "records", "--allow", "outcomes") == {"records", "outcomes"}
    assert rights("--rotate") == {"records", "outcomes"}
    assert rights("--rotate", "--allow", "monitoring") == {"monitoring"}
    assert rights("--rotate", "--no-rights") == set()
    assert "active  allows outcomes,records" in place.run("keys", "list").stdout
    assert exported(store)[0]["result"]["rights"] == ["outcomes", "records"]
    assert place.run("keys", "add", "other", "--allow", "everything").exit_code == 2


def test_bad_and_unknown_names_are_refused(store):
    for name in ("", "local", "Local", "jwt:ehr", "a b", "a\n", "x" * 65):
        with pytest.raises(AuditError, match="name"):
            add_key(store, name)
    with pytest.raises(AuditError, match="No key is named"):
        add_key(store, "pacs", rotate=True)
    with pytest.raises(AuditError, match="No key is named"):
        revoke_keys(store, "pacs")
    assert list_keys(store) == []


def test_a_key_that_cannot_be_recorded_is_not_added(store):
    store.database.run("DROP TABLE audit_records")
    with pytest.raises(AuditError):
        add_key(store, "pacs")
    assert list_keys(store) == []


@pytest.mark.parametrize("has_key", [True, False])
def test_unreadable_keys_close_the_service_until_they_return(store, keyring, monkeypatch, has_key):
    key = add_key(store, "pacs").encode() if has_key else b""
    monkeypatch.setattr("app.auth.keys.TRUST_SECONDS", 0.5)
    keyring.refresh()
    store.database.run("ALTER TABLE audit_keys RENAME TO away")
    eventually(lambda: keyring.stale)
    assert (keyring.locked, key_name(keyring, key)) == (True, None)
    store.database.run("ALTER TABLE away RENAME TO audit_keys")
    expected = (True, "pacs") if has_key else (False, None)
    eventually(lambda: (keyring.locked, key_name(keyring, key)) == expected)
