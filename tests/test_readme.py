import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
README = (ROOT / "README.md").read_text(encoding="utf-8")


def output(*arguments):
    return subprocess.run(
        [sys.executable, *arguments], cwd=ROOT, capture_output=True, check=True, encoding="utf-8"
    ).stdout


def test_the_first_command_shows_the_plan_and_each_term():
    printed = output("-m", "esplan", *shlex.split(re.search(r"python3 run.py (.*)", README)[1]))
    assert "Physical plan" in printed
    assert re.search(r"routing +title +1 +3 of 12", printed)


def test_the_sessions_are_real():
    sessions = re.findall(r"```console\n\$ esplan (.*?)\n(.*?)```", README, re.DOTALL)
    assert sessions
    for line, shown in sessions:
        assert output("-m", "esplan", *shlex.split(line)) == shown


def test_the_test_passes(esplan_client):
    names = {}
    exec(re.search(r"```python\n(.*?)```", README, re.DOTALL)[1], names)
    names["test_ranking"](esplan_client)


def test_rounding_now_lets_the_filter_cache_work():
    printed = output("-c", (ROOT / "examples" / "filter_cache.py").read_text(encoding="utf-8"))
    assert re.findall(r"hits: +(\d+)", printed) == ["0", "18"]


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
