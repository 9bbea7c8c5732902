-- Run once, when the database's volume is new. The service gets one database and no other right.
\getenv password POSTGRES_PASSWORD
CREATE ROLE clinfer LOGIN PASSWORD :'password';
CREATE DATABASE clinfer OWNER clinfer ENCODING 'UTF8' TEMPLATE template0;
-- From here on, the superuser can log in only from inside the database's container.
ALTER ROLE CURRENT_USER PASSWORD NULL;
