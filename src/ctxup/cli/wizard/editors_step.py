"""Which editors get the memory."""

from collections.abc import Iterable

from ctxup.base.asking import Option
from ctxup.cli.wizard import screen
from ctxup.cli.wizard.answers import Answers
from ctxup.cli.wizard.questions import tick
from ctxup.editors.registry import EDITORS, detected
from ctxup.intent import offers


def ask_editors(answers: Answers) -> None:
    found = detected(answers.context.host)
    saved = offers.saved_editors(answers.context, answers.provider, answers.request)
    ticked = offers.starting_editors(answers.context, answers.provider, answers.request)
    options = [
        Option(each, EDITORS[each].name, "set up" if each in saved else "found" if each in found else "")
        for each in sorted(EDITORS, key=lambda each: (each not in ticked, each not in found))
    ]
    chosen = tick("Which editors?" if found or ticked else "No editor was found. Which do you use?", options, ticked)
    answers.change(editors=tuple(each for each in EDITORS if each in chosen))


def show_editors(answers: Answers) -> None:
    screen.answered("Editors", names(answers.request.editors or ()))


def unticked_note(answers: Answers) -> str:
    saved = offers.saved_editors(answers.context, answers.provider, answers.request)
    left = [each for each in EDITORS if each in saved and each not in (answers.request.editors or ())]
    if not left:
        return ""
    command = f"ctxup uninstall --provider {answers.provider.id} --editors {','.join(left)}"
    return f"Unticked, but not uninstalled: {names(left)}. For that, run\n{command}"


def names(editors: Iterable[str]) -> str:
    return ", ".join(EDITORS[each].name for each in editors)
