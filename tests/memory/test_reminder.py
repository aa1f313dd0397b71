from ctxup.memory.language.registry import LANGUAGES
from ctxup.memory.recall import reminder
from support.memory_hooks import said

REMINDED = [
    "Remember that we deploy on Tuesdays.",
    "ok, please remember: money is in cents",
    "Can you remember this for later? I prefer tabs.",
    "Don’t forget that staging is shared",
    "From now on use pnpm",
    "Looks fine. Always run the linter first.",
    "No, use the repository class instead.",
    "That's wrong, the port is 8080",
    "I already told you not to touch the lock file",
    "stop using print for logging",
]
LEFT_ALONE = [
    "Add a remember me checkbox to the form",
    "I don't remember where the config is",
    "Do you remember the name of that function?",
    "What is wrong with this query?",
    "No, thanks.",
    "Never mind, it works",
    "It always fails on CI and there are no logs",
    "Why this?\n```\nNo, such file. Remember to install it.\n```",
]


def test_only_a_request_to_remember_or_a_correction_brings_the_reminder(sandbox):
    prompts = [*REMINDED, *LEFT_ALONE]
    assert [prompt for prompt in prompts if "save_context" in said("prompt", sandbox.project, prompt)] == REMINDED


def test_the_reminder_is_one_line_and_comes_once_in_a_conversation(sandbox, tools):
    tools.by_hand("kafka", "# Kafka partitions")
    _, note, reminder = said("prompt", sandbox.project, "Remember: kafka is slow", "one").splitlines()
    assert note == "Topic kafka: Kafka partitions" and "mcp__opencontext__capture_lesson" in reminder
    assert said("prompt", sandbox.project, "No, that's wrong", "one") == ""
    assert said("prompt", sandbox.project, "No, that's wrong", "another") == reminder


def test_portuguese_and_spanish_bring_it_too_with_or_without_accents(sandbox):
    reminded = [
        "Lembre-se de que o deploy é na terça.",
        "lembra que os valores ficam em centavos",
        "Não se esqueça de rodar o linter",
        "nao esqueca: staging e compartilhado",
        "A partir de agora use pnpm",
        "Ficou bom. Sempre rode os testes antes.",
        "Não, use a classe de repositório.",
        "Isso está errado, a porta é 8080",
        "Eu já te disse para não mexer no lock",
        "pare de usar print",
        "Recuerda que desplegamos los martes.",
        "No olvides ejecutar las migraciones",
        "De ahora en adelante usa pnpm",
        "Nunca uses npm aquí",
        "Eso está mal, el puerto es 8080",
        "ya te dije que no toques ese archivo",
    ]
    left_alone = [
        "Adicione a opção lembrar de mim no formulário",
        "Não lembro onde fica a configuração",
        "Lembra que função faz isso?",
        "O que está errado nesta consulta?",
        "Não, obrigado.",
        "Sempre que eu rodo o build ele falha",
        "Nunca vi esse erro",
        "¿Recuerdas el nombre de esa función?",
        "No, gracias.",
        "Siempre falla en CI",
    ]
    prompts = [*reminded, *left_alone]
    assert [prompt for prompt in prompts if "save_context" in said("prompt", sandbox.project, prompt)] == reminded


def test_the_reminder_loads_every_language_that_has_patterns():
    assert set(reminder.LANGUAGES) == {language for language in LANGUAGES if language.reminder_patterns}
