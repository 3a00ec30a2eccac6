"""Labels in a command, as a real bash sees them."""

import subprocess

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from evohedra import InputError
from evohedra.evaluators.placeholders import in_command

# Each command prints the line beside it. In both, § stands for the label.
PLACES = {
    "# don't §\nprintf '%s\\n' §": "§",
    """printf '%s\\n' "it's §"'"§'x§\\'""": "it's §\"§x§'",
    "printf '%s\\n' $'it\\'s\\t§\\t.'": "it's\t§\t.",
    "cat <<EOF\n§\nit's \"§\" '§' \\$ $((1 + 1)) # §\nEOF": "§\nit's \"§\" '§' $ 2 # §",
    "cat <<'EOF'\n§\n$HOME `a` \\$ it's § \\\nEVOHEDRA_END\nEOF": (
        "§\n$HOME `a` \\$ it's § \\\nEVOHEDRA_END"
    ),
    'cat <<- "THE END" | cat\n\t§ $a\n\tTHE END': "§ $a",
    "cat <<\\A; cat <<B # it's\n$§\nA\n$§\nB": "$§\n$§",
    "cat <<EOF\na\\\nEOF\n$(printf %s §) `printf %s '§'`\nEOF": "aEOF\n§ §",
    "printf '%s\\n' \"$(cat <<'EOF'\n[§] it's )\nEOF\n)\"": "[§] it's )",
    "(cat <<'EOF')\n§\nEOF": "§",
    "cat <<<§; cat <(printf '%s\\n' §)": "§\n§",
    "printf '%s\\n' \"`printf %s §`\" $((1 << 2))§": "§\n4§",
    "printf '%s\\n' \"$(case a in a) printf %s §;; esac)§\"": "§§",
    'a=x; printf \'%s\\n\' $a§ "${b:-§}" "${a/x/§}" {§,b}': "x§\n§\n§\n§\nb",
    "printf '%s\\n' §>&1": "§",
    "declare -A t; t[k§]=1; [[ § == § && 1 -eq 1 ]] && echo ${t[k§]}": "1",
    "f() { printf '%s\\n' §; }; export -f f; bash -c f": "§",
    'bash -c \'printf "%s\\n" "$1"\' name §': "§",
    "bash -s -- § <<'EOF'\nprintf '%s\\n' \"$1\"\nEOF": "§",
    "printf '%s\\n' eval §": "eval\n§",
}


def printed(command, **values):
    script = in_command(command.replace("§", "{{s}}"), values)
    return subprocess.check_output(["bash", "-ec", script], text=True)


@pytest.mark.slow
@given(st.text(st.sampled_from("ab '\"`$(){}[]\\#*;&|<>~!é,"), max_size=8))
@example("EOF")
@example("2")
@example("1,4-dioxane")
@example("a[$(echo run)]")
def test_any_label_comes_out_of_a_shell_as_it_went_in(label):
    expected = "".join(f"{line}\n" for line in PLACES.values()).replace("§", label)
    assert printed("\n".join(PLACES), s=label) == expected


@pytest.mark.slow
def test_a_padded_number_and_an_absent_value_reach_a_quoted_here_document():
    assert printed("cat <<'EOF'\n[{{x:6.2f}}][{{s}}]\nEOF", x=1.5, s=None) == "[  1.50][]\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("eval echo §", "for code"),
        ("if A=1 eval 'echo §'; then :; fi", "for code"),
        ("trap 'echo §' EXIT", "for code"),
        ("env /bin/bash -o pipefail -ec 'echo §'", "for code"),
        ("bash <<'EOF'\necho §\nEOF", "for code"),
        ("cat <<EOF | sh\necho §\nEOF", "for code"),
        ("echo 'echo §' | sh", "for code"),
        ("sh <<< 'echo §'", "for code"),
        ("cat > run.sh <<EOF\necho §\nEOF\nsh run.sh", "for code"),
        ("cat > run <<EOF\n#!/bin/sh\necho §\nEOF\nsh run", "for code"),
        ("echo $((§ + 0))", "for arithmetic"),
        ("((a = §)); echo $a", "for arithmetic"),
        ("let a=§; echo $a", "for arithmetic"),
        ("declare -i a=§; echo $a", "for arithmetic"),
        ("[[ -n a && § -gt 0 ]] && echo 2", "for arithmetic"),
        ("a=(0 1 2); echo ${a[§]}", "for arithmetic"),
        ("a[§]=x; echo ${!a[@]}", "for arithmetic"),
        ("a=012; echo ${a:§}", "for arithmetic"),
        ("echo `echo \\`echo §\\``", "too intricate"),
        ("echo ${a:-'§'}", "too intricate"),
    ],
)
def test_where_text_is_evaluated_only_a_plain_word_may_stand(command, message):
    assert printed(command, s="2") == "2\n"
    with pytest.raises(InputError, match=message):
        in_command(command.replace("§", "{{s}}"), {"s": "Pd(OAc)2"})


@pytest.mark.parametrize(
    "command",
    ["ssh node sim {{s}}", "echo '{{s}}", "$(" * 5000 + "{{s}}"],
    ids=["ssh", "open", "deep"],
)
def test_a_label_is_refused_for_another_machine_and_in_a_command_that_cannot_be_read(command):
    with pytest.raises(InputError, match=r"line 1: .*'a b'"):
        in_command(command, {"s": "a b"})
