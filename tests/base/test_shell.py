import random
import shutil
import subprocess
from pathlib import Path

import pytest

from ctxup.base.shell import commands_in, commands_with_folders, words_of

BASH = shutil.which("bash")


def found(line):
    return [" ".join([command.program, *command.arguments]) for command in commands_in(line)]


@pytest.mark.parametrize(
    "line",
    [
        "cd app && rm x",
        "false || rm x; ls",
        "ls | rm x &",
        "ls\nrm x",
        "ls\r\nrm x\r\n",
        "rm \\\n  x",
        "(cd app; rm x)",
        "{ rm x; }",
        "if true; then rm x; fi",
        "for f in a b; do rm x; done",
        "case $a in b) rm x;; esac",
        "tidy() { rm x; }",
        "function tidy { rm x; }",
        "echo $(rm x)",
        'echo "a $(rm x) b"',
        "echo `rm x`",
        "echo `(unclosed`; rm x",
        "diff <(rm x) b",
        "echo $((1 << 2))\nrm x",
        "A=1 B='c d' rm x",
        "sudo -u root -E rm x",
        "env -i A=1 nice -n 5 timeout -s KILL 10 rm x",
        "ls | xargs -n 1 rm x",
        "/bin/rm x",
        "\\rm x",
        "C:\\tools\\RM.exe x",
        "& 'C:\\Program Files\\rm.exe' x",
        "'rm' \"x\"",
        "bash -lc 'cd app && rm x'",
        "sudo sh -e -c \"sh -c 'rm x'\"",
        'pwsh -NoProfile -Command "rm x"',
        "eval 'rm x'",
        "rm x 2>&1 >out.txt",
        ">out.txt rm x # tidy",
        "cat <<EOF\nit's text\nEOF\nrm x",
        "git commit -m \"$(cat <<'EOF'\nDon't (ever) say \"no\nEOF\n)\" && rm x",
    ],
)
def test_a_command_is_found_wherever_it_would_run(line):
    assert "rm x" in found(line)


@pytest.mark.parametrize(
    "line",
    [
        "echo rm x",
        "echo 'a; rm x'",
        'echo "a && rm x"',
        'echo "a \\" ; rm x"',
        "echo '$(rm x)'",
        'echo "\\$(rm x) \\`rm x\\`"',
        "echo $'a\\' ; rm x'",
        "echo a\\; rm x",
        "ls # ; rm x",
        "cat <<EOF\nrm x\nEOF",
        "cat <<-'EOF' > a\n\trm x\n\tEOF\nls",
        "cat <<A <<B\nA\nrm x\nB",
        "cat <<< 'rm x'",
        "command -v rm x",
        "for rm in x; do ls; done",
        "words=(rm x)",
        "python -c 'rm x'",
        "echo 'unclosed; rm x",
    ],
)
def test_text_is_no_command(line):
    assert "rm" not in [command.program for command in commands_in(line)]


def test_a_wrapper_is_listed_beside_its_command_and_redirections_are_kept():
    sudo, tee = commands_in("sudo tee -a log 2>/dev/null <in")
    assert (sudo.program, tee.arguments, tee.prefix) == ("sudo", ["-a", "log"], ["sudo", "tee"])
    assert tee.redirects == [(">", "/dev/null"), ("<", "in")]


@pytest.mark.parametrize("line", ["", "a | b", "a > b", "a 'b", "a $(b)", "a # b", "a;"])
def test_only_one_plain_command_has_words(line):
    assert words_of(line) is None


@pytest.mark.slow
@pytest.mark.parametrize("piece", ["$(", "`", '"$(', "sudo ", "sh -c ", "eval ", "<<a\n", "((", "a=(", "\\", "$(("])
def test_no_depth_of_nesting_is_an_error(piece):
    assert found("ls\n" + piece * 30_000)[0] == "ls"


def random_line(chance, depth=0):
    """Returns a line in which every `run` outside quoted text does run, and each has a number of its own."""

    def run():
        return f"run {chance.randrange(10**9)}"

    def inner():
        return random_line(chance, depth + 1)

    forms = [
        run,
        lambda: f"A=1 {run()} 2>/dev/null",
        lambda: f": '; {run()}' \"&& {run()}\" \\; {run()}",
        lambda: f"{{ : # {run()}\n}}",
        lambda: f"{{ : <<'END'\n{run()} ' ) \"\nEND\n}}",
        lambda: f"eval '{run()}'",
    ]
    if depth < 3:
        forms += [
            lambda: f"{inner()} && {inner()}",
            lambda: f"{{ {inner()}\n{inner()}; }}",
            lambda: f"( {inner()} )",
            lambda: f': "a $( {inner()} ) b"',
            lambda: f"if {inner()}; then {inner()}; fi",
            lambda: f"for each in run; do {inner()}; done",
        ]
    return chance.choice(forms)()


@pytest.mark.skipif(not BASH, reason="needs bash")
def test_it_finds_what_bash_runs():
    chance = random.Random(7)
    lines = [random_line(chance) for _ in range(400)]
    script = 'exec 3>&1; run() { echo "run $1" >&3; }\n' + "\n".join(lines)
    ran = subprocess.run([BASH], input=script, capture_output=True, text=True, check=True).stdout.splitlines()
    assert len(ran) > 200
    assert sorted(each for line in lines for each in found(line) if each.startswith("run ")) == sorted(ran)


@pytest.mark.parametrize(
    ("line", "folder"),
    [
        ("cd pkg && run", "/start/pkg"),
        ("cd ~/proj/pkg && run", "/home/ana/proj/pkg"),
        ('cd "$HOME/my proj"; run', "/home/ana/my proj"),
        ("cd ${HOME}/proj; run", "/home/ana/proj"),
        ("cd; run", "/home/ana"),
        ("cd ~other; run", "/start/~other"),
        ("pushd pkg >/dev/null && run; popd", "/start/pkg"),
        ("pushd a; pushd b; popd; cd c; run", "/start/a/c"),
        ("popd; pushd; run", "/start"),
        ("cd a; cd ../b; cd -; run", "/start/a"),
        ("cd -P -- pkg; run", "/start/pkg"),
        ("bash -lc 'builtin cd pkg && run'", "/start/pkg"),
        ("Set-Location pkg; run", "/start/pkg"),
        ("run; cd pkg", "/start"),
        ("echo 'cd pkg'; run", "/start"),
    ],
)
def test_the_folder_that_a_command_runs_in(line, folder):
    [found] = [each for command, each in commands_with_folders(line, "/start", "/home/ana") if command.program == "run"]
    assert Path(found) == Path(folder)


def test_endless_changes_of_folder_give_bounded_paths():
    assert max(len(folder) for _, folder in commands_with_folders("cd a;" * 5000, "/start")) <= 4096
