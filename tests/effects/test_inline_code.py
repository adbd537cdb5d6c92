"""Facts that `scan_code` extracts from inline code."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.effects.analyzers.inline import detect_script_language, scan_code
from sayso.shell.values import is_known

URL = "https://example.com/a"

CASES = {
    "python": {
        "print(open('.env').read())": [("read", ".env")],
        "with open('a', mode='a') as f: f.write('b c')": [("append", "a")],
        "p = 'src/a.py'\ns = open(p).read()\nopen(p, 'w').write(s)": [("read", "src/a.py"), ("write", "src/a.py")],
        "Path('a').unlink(missing_ok=True)": [("delete", "a")],
        "p = Path.home() / 'ssh' / 'id'\np.read_text()": [("read", "~/ssh/id")],
        "shutil.rmtree(os.path.join('a', 'b'))": [("delete-tree", "a/b")],
        "os.rename('a', 'b')": [("delete", "a"), ("write", "b")],
        "__import__('os').remove('a')": [("delete", "a")],
        "names.remove('a'); re.compile(r'\\d+'); ', '.join(names)": [],
        "# open('.env')\nprint('''open(\".env\")''')": [],
        "load('config/keys.json')": [("guess", "config/keys.json")],
        "os.system(f'rm -rf {directory}')": [("shell", "rm -rf ${VALUE}")],
        "os.system(command)": [],
        "subprocess.run(['git', 'push', '-f'], check=True)": [("run", ["git", "push", "-f"])],
        "run('rm a', shell=True)": [("shell", "rm a")],
        "exec('print(1)')": [],
        f"requests.get('{URL}')": [("http.get", URL)],
        f"requests.post(url='{URL}', json=body)": [("http.send", URL)],
        f"urlopen(Request('{URL}', data=body))": [("http.send", URL)],
        "cursor.execute('DROP TABLE a')": [("db.destroy", "a")],
        "print(dict(os.environ))": [("secret.environment", "")],
        "print(os.environ['API_TOKEN'], os.getenv('LANG'))": [("secret.variable", "API_TOKEN")],
    },
    "javascript": {
        "const fs = require('fs'); fs.readFileSync('a', 'utf8')": [("read", "a")],
        "require('node:fs').rmSync('a', { recursive: true })": [("delete-tree", "a")],
        "const d = 'a'; await fs.promises.writeFile(`${d}/b`, c)": [("write", "a/b")],
        "fs.readFileSync(process.env.HOME + '/key')": [("read", "~/key"), ("guess", "/key")],
        "require('child_process').exec('rm a')": [("shell", "rm a")],
        "spawnSync('rm', ['-r', 'a'])": [("run", ["rm", "-r", "a"])],
        "await $`rm a`": [("shell", "rm a")],
        "pattern.exec('rm a') // unlink('a')": [],
        f"fetch('{URL}', {{ method: 'DELETE' }})": [("http.delete", URL)],
        f"fetch('{URL}', {{\n method: 'POST',\n body }})": [("http.send", URL)],
        "console.log(JSON.stringify(process.env))": [("secret.environment", "")],
    },
    "ruby": {
        "FileUtils.rm_rf 'a'": [("delete-tree", "a")],
        "puts File.read('a')": [("read", "a")],
        "x = `rm a`": [("shell", "rm a")],
    },
    "perl": {
        "open(my $f, '>', 'a') or die": [("write", "a")],
        "system 'rm', 'a';": [("run", ["rm", "a"])],
    },
    "php": {"echo file_get_contents('a');": [("read", "a")]},
}


@pytest.mark.parametrize(("language", "code"), [(language, code) for language in CASES for code in CASES[language]])
def test_scan_code_known_calls_return_facts(language, code):
    assert scan_code(code, language) == CASES[language][code]


def test_scan_code_interpolated_path_is_opaque():
    [(fact_type, path)] = scan_code("open(f'{directory}/.env')", "python")
    assert (fact_type, is_known(path), path.pattern) == ("read", False, "*/.env")


def test_scan_code_exponential_value_is_bounded():
    assert scan_code("a = 'x'\n" + "a = a + a\n" * 200 + "open(a)", "python") == []


def test_detect_script_language_by_suffix_returns_language():
    assert [detect_script_language(path) for path in ("a/b.PY", "b.mjs", "b.sh")] == ["python", "javascript", None]


FRAGMENTS = "open( system( run( fetch( print( Path( .unlink( exec unlink os.environ"
FRAGMENTS += " a = , ; ( ) [ ] { } ' \" ''' ` f' $ # / + \\"


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.lists(st.sampled_from([*FRAGMENTS.split(), " ", "\n", "'a/b'", f"'{URL}'"]) | st.text(max_size=3), max_size=30),
    st.sampled_from([*CASES, "other"]),
)
def test_scan_code_arbitrary_text_leaks_no_marker(fragments, language):
    for _, value in scan_code("".join(fragments), language):
        assert "\0" not in "".join(value)
