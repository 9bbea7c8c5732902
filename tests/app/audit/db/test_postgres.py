import pytest

from app.audit.errors import AuditError
from app.audit.store import open_store
from tests.support.postgres import PASSWORD


@pytest.mark.parametrize(
    "password",
    ["s3cret", "s3cret@s3cret", "s3cret/s3cret", "s3cret%zz", "s3cret s3cret", "s3cret?"],
)
def test_no_error_shows_the_password(tmp_path, postgres, password):
    url = postgres.url("postgres").replace(PASSWORD, password)
    for written in (url, url.replace("postgresql", "mysql")):
        with pytest.raises(AuditError) as caught:
            open_store(tmp_path, written)
        assert "s3cret" not in str(caught.value)


def test_postgresql_commits_durably_whatever_its_default(tmp_path, postgres):
    url = postgres.new_database() + "?options=-csynchronous_commit%3Doff"
    with open_store(tmp_path, url) as store:
        assert store.database.run("SHOW synchronous_commit") == [("on",)]


def test_a_database_that_cannot_hold_all_text_is_refused(tmp_path, postgres):
    with pytest.raises(AuditError, match="UTF8"):
        open_store(tmp_path, postgres.new_database("ENCODING 'LATIN1' TEMPLATE template0"))
