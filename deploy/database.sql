-- Run once, when the database's volume is new. The service gets one database, and the means to
-- clear an erased patient from the write-ahead log.
\getenv password POSTGRES_PASSWORD
CREATE ROLE clinfer LOGIN PASSWORD :'password';
CREATE DATABASE clinfer OWNER clinfer ENCODING 'UTF8' TEMPLATE template0;
GRANT pg_checkpoint TO clinfer;
\connect clinfer
GRANT EXECUTE ON FUNCTION pg_switch_wal() TO clinfer;
-- From here on, the superuser can log in only from inside the database's container.
ALTER ROLE CURRENT_USER PASSWORD NULL;
