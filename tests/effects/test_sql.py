"""Classification of SQL text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.effects.analyzers import sql
from sayso.effects.catalog import OPERATIONS

READ, WRITE, SCHEMA = ("db.read", ""), ("db.write", ""), ("db.migrate", "")
SESSION, ACCESS = ("db.session", ""), ("access.grant", "")


def create_destroy_fact(name):
    return "db.destroy", name


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SELECT * FROM a FOR UPDATE", [READ]),
        ("(select 1) union (select truncate(2.5, 0))", [READ]),
        ("select 'drop table a; it''s' -- ; drop table b\n/* ; delete from c */", [READ]),
        ('select "a;drop" from b', [READ]),
        ("explain delete from a", [READ]),
        ("pragma table_info(a)", [READ]),
        ("pragma user_version = 2", [WRITE]),
        ("insert into a values (1) on conflict do update set b = 1", [WRITE]),
        ("delete from a where id = 1", [WRITE]),
        ("select pg_terminate_backend(7)", [WRITE]),
        ("select * into b from a", [WRITE]),
        ("create table a (id int); drop index i; alter table a drop constraint c", [SCHEMA]),
        ("create function f() returns void as $x$ delete from a; drop table b; $x$", [SCHEMA]),
        ("DELETE FROM public.a", [create_destroy_fact("public.a")]),
        ("delete from a where 1=1", [create_destroy_fact("a")]),
        ("update a set b = (select c from d where e = 1)", [create_destroy_fact("a")]),
        ('drop table if exists "A"', [create_destroy_fact("a")]),
        ("truncate only a", [create_destroy_fact("a")]),
        ("alter table a drop column b", [create_destroy_fact("a")]),
        ("create or replace table a as select 1", [create_destroy_fact("a")]),
        ("with gone as (delete from a returning *) select * from gone where b = 1", [create_destroy_fact("a")]),
        ("explain analyze delete from a", [create_destroy_fact("a")]),
        ("select 1\ndrop table a", [create_destroy_fact("a")]),
        ("do $$ begin perform 1; end $$; drop table a", [WRITE, READ, create_destroy_fact("a")]),
        ("do $$ begin delete from a; end $$", [create_destroy_fact("a"), READ]),
        ("select a\n.b from a; drop table c", [READ, create_destroy_fact("c")]),
        ("grant select on a to b; alter role b superuser", [ACCESS]),
        ("frobnicate", [SESSION]),
        ("", []),
    ],
)
def test_list_sql_facts_statement_returns_operations(text, expected):
    assert sql.list_sql_facts(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        r"select '\'; drop table a; --'",
        r"select 'x\''; drop table a; -- '",
        "select 1 # '\n; drop table a; -- '",
        "select 1 --1; drop table a",
        "/*!50000 drop table a */",
        "select 1\\G drop table a",
    ],
)
def test_list_sql_operations_ambiguous_dialect_finds_drop(text):
    assert create_destroy_fact("a") in sql.list_sql_operations(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\\dt+ a", [READ]),
        ("\\dt \\! rm a", [SESSION]),
        ("\\echo `rm a`", [SESSION]),
        ("\\! rm a", [("shell", "rm a")]),
        ("\\i a.sql", [("db.script", "a.sql")]),
        ("source a.sql;", [("db.script", "a.sql")]),
        ("\\o | mail me", [("shell", " mail me")]),
        ("\\copy (select * from a) to 'a.csv' csv", [("db.dump", ""), ("write", "a.csv")]),
        ("\\copy a from a.csv", [WRITE, ("read", "a.csv")]),
        ("copy a to program 'gzip'", [("shell", "gzip"), ("db.dump", "")]),
        (".mode csv\n.import a.csv a\n.shell rm a", [READ, WRITE, ("read", "a.csv"), ("shell", "rm a")]),
        ("select readfile('.env')", [("read", ".env"), READ]),
        ("select 1 into outfile '/tmp/a'", [("write", "/tmp/a"), WRITE]),
    ],
)
def test_list_sql_facts_meta_command_returns_files_and_scripts(text, expected):
    assert sql.list_sql_facts(text) == expected


FRAGMENTS = (
    "select delete drop alter with do copy to where from a ( ) ; ' \" ` $$ -- /* */ # \\ \\copy \\! \\g .import .read"
)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.lists(st.sampled_from([*FRAGMENTS.split(), " ", "\n"]) | st.text(max_size=3), max_size=25),
    st.sampled_from(["", " "]),
)
def test_list_sql_operations_arbitrary_text_returns_known_operations(fragments, separator):
    assert all(operation in OPERATIONS for operation, _ in sql.list_sql_operations(separator.join(fragments)))
