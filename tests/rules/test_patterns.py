import re
import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.patterns import PathGlob, compile_name_glob, match_wildcard

NAMES = ["a", "b", "ab", "a.c", ".a", "-"]
FILES = [*(f"{name}x" for name in NAMES), *(f"{x}/{y}/{z}" for x in NAMES for y in NAMES for z in NAMES)]
GLOB_TOKENS = ["a", "b", ".", "c", "x", "-", "*", "?", "[ab]", "[!a]", "[a-c]", "[[:alpha:]]", "\\a"]
glob_segments = (
    st.lists(st.sampled_from(GLOB_TOKENS), min_size=1, max_size=3).map("".join).filter(lambda text: "**" not in text)
)
path_patterns = st.builds(
    lambda start, segments, end: start + "/".join(segments) + end,
    st.sampled_from(["", "/"]),
    st.lists(glob_segments | st.just("**"), min_size=1, max_size=3),
    st.sampled_from(["", "/"]),
)


def test_path_glob_random_pattern_matches_git_check_ignore(fixture):
    fixture.write(dict.fromkeys(FILES, ""))
    fixture.git("init", "-q")

    @settings(max_examples=200)
    @given(path_patterns)
    def assert_matches_git(pattern):
        (fixture.project / ".git/info/exclude").write_text(pattern + "\n")
        command = ["git", "check-ignore", "--stdin"]
        result = subprocess.run(command, cwd=fixture.project, input="\n".join(FILES), text=True, capture_output=True)
        glob = PathGlob(pattern)
        assert [path for path in FILES if glob.covers_path(path.split("/"))] == result.stdout.split()

    assert_matches_git()


@given(st.text("ab* ", max_size=8), st.text("ab \n", max_size=8))
def test_match_wildcard_random_pattern_matches_regex(pattern, text):
    assert match_wildcard(pattern, text) == bool(re.fullmatch(pattern.replace("*", ".*"), text, re.DOTALL))


def test_compile_name_glob_many_wildcards_avoids_exponential_backtracking():
    assert not compile_name_glob("*a" * 30 + "?*b")("a" * 250)
