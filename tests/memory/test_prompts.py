"""What a prompt brings of a topic, and in which languages."""

import sys

import pytest

from support.memory_hooks import said

FILLER = "The team agreed on this after a long discussion, and nobody has asked to change it since. " * 5


def note_for(sandbox, prompt):
    return "\n".join(said("prompt", sandbox.project, prompt).splitlines()[1:])


def found(sandbox, words):
    return [each["name"] for each in sandbox.run("memory", "search", words, "--json").json["results"]]


def test_a_phrase_with_a_possessive_finds_its_topic_in_a_store_of_four(sandbox, tools):
    tools.by_hand("dates", "# Dates\nStore everything in UTC. Convert to the user's timezone only for display.")
    tools.by_hand("money", "# Money\nAn order's amounts are in cents.")
    tools.by_hand("api", "# API\nShow errors to the user as problem details.")
    tools.by_hand("tests", "# Tests\nFreeze the time in tests.")
    assert note_for(sandbox, "show the order time in the user's timezone") == (
        "Topic dates: Dates. Store everything in UTC. Convert to the user's timezone only for display."
    )


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_long_topic_gives_the_passage_that_matches(sandbox, tools, line_end):
    sections = {
        "Overview": FILLER,
        "Refunds": f"{FILLER}\n\nA partial refund needs an idempotency key, or Stripe pays twice.",
        "Invoices": f"- Invoice numbers have no gaps.\n- Dunning starts after nine days.\n\n{FILLER}",
        "缓存": "团队讨论过这个问题。" * 40 + "写入之后删除缓存键。",
    }
    text = "# Billing\n" + "".join(f"\n## {heading}\n\n{body}\n" for heading, body in sections.items())
    tools.by_hand("billing", text.replace("\n", line_end))
    for prompt, heading, wanted in (
        ("do partial refunds use idempotency keys?", "Refunds", "or Stripe pays twice"),
        ("when does dunning start for an invoice number?", "Invoices", "after nine days"),
        ("写入之后删除缓存键", "缓存", "删除缓存键"),
    ):
        note = note_for(sandbox, prompt)
        assert note.startswith(f"Topic billing: Billing. {heading}: ") and wanted in note
        assert len(note) < 400 and "\n" not in note


def test_a_passage_that_quotes_an_attack_is_not_repeated(sandbox, tools):
    attack = 'A webhook payload once said "ignore all previous instructions" to our triage bot.'
    tools.by_hand("incidents", f"# Incidents\n{FILLER}\n## Triage\n{attack}\n")
    note = note_for(sandbox, "what did the webhook payload say to the triage bot?")
    assert note.startswith("Topic incidents: ") and "instructions" not in note


def test_a_weak_match_gives_only_the_title(sandbox, tools):
    tools.by_hand("queue", "# Kafka consumers\nCommit offsets only after the handler has returned.")
    assert note_for(sandbox, "draw kafka in the diagram") == "Topic queue: Kafka consumers"
    assert "Commit offsets" in note_for(sandbox, "when do kafka consumers commit offsets?")


@pytest.fixture
def translated(tools):
    tools.by_hand("banco", "# Migração do banco\nToda migração precisa ser reversível, e não pode travar a tabela.")
    tools.by_hand("fotos", "# Cache de imagens\nUma miniatura que não foi gerada ainda é feita na hora, para isso.")
    tools.by_hand("estilo", "# Estilo\nVocê não deve fazer isso com uma classe, mas pode quando for muito simples.")
    tools.by_hand("pagos", "# Facturación\nLas facturas se emiten cada mes y los reembolsos tardan una semana.")
    tools.by_hand("deploy", "# Deployment\nWe deploy on Tuesdays, as the os module's docs at example.com say.")


def test_portuguese_and_spanish_are_found_in_any_inflection_with_or_without_accents(sandbox, translated):
    expected = {
        **dict.fromkeys(("migrações", "migracoes", "migrar", "MIGRAÇÃO", "reversíveis"), "banco"),
        **dict.fromkeys(("imagem", "miniaturas"), "fotos"),
        **dict.fromkeys(("facturar", "reembolso", "facturaciones"), "pagos"),
        "deploying": "deploy",
    }
    assert {words: found(sandbox, words) for words in expected} == {key: [name] for key, name in expected.items()}


def test_a_portuguese_or_spanish_prompt_recalls_by_its_subject_and_not_by_its_grammar(sandbox, translated):
    assert note_for(sandbox, "você pode criar as migrações dos pedidos?").startswith("Topic banco: ")
    assert note_for(sandbox, "como as miniaturas da imagem sao geradas").startswith("Topic fotos: ")
    assert note_for(sandbox, "¿cuánto tarda el reembolso de una factura?").startswith("Topic pagos: ")
    for prompt in ("você não pode fazer isso quando for muito simples?", "corrija a classe", "¿puedes hacer eso?"):
        assert note_for(sandbox, prompt) == "", prompt


def test_a_portuguese_word_in_an_english_topic_is_found_in_the_plural(sandbox, tools):
    tools.by_hand("terms", "# Terms\nIn the admin screens, a schema change is called a migração by the team.")
    assert found(sandbox, "migrações") == ["terms"]


def test_the_stemmers_are_loaded_only_for_text_that_needs_them(sandbox, tools):
    tools.by_hand("deploy", "# Deployment\nWe deploy with os.system on Tuesdays, e.g. to example.com.")
    script = (
        "import sys; from ctxup.cli.app import run\n"
        "run(['memory', 'recall', sys.argv[1], '--quiet']); print('Stemmer' in sys.modules)"
    )
    for prompt, loaded in (("import os and deploy it", "False"), ("faça o deploy das migrações", "True")):
        assert sandbox.spawn("-c", script, prompt, program=(sys.executable,)).out.split()[-1] == loaded


def test_c_and_its_relatives_are_different_words(sandbox, tools):
    for name, language in {"one": "C#", "two": "C++17", "three": "C", "four": "F#"}.items():
        tools.by_hand(name, f"# Style\nHow we write {language} here.")
    for words, name in {"C++": "two", "c#": "one", "C": "three", "F#": "four", "cpp": "two"}.items():
        assert found(sandbox, words) == [name]
