"""Where the fuzzer starts, and the words it may splice in."""

from transcript_seeds import TRANSCRIPT_SEEDS

MARKS = ["<!-- B -->", "<!-- E -->", "<v>", "</v>"]

CALL = '{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"%s","arguments":{%s}%s}}'
STATELESS = (
    '"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",'
    '"io.modelcontextprotocol/clientCapabilities":{"roots":{}}}'
)
ROOTS = '{"roots":[{"uri":"file:///a%20b"}]}'

SEEDS = {
    "transcripts": TRANSCRIPT_SEEDS,
    "snippet": [
        '{"mcpServers": {"a": {"command": "npx", "args": ["-y", "/path/to/b"], "env": {"KEY": "YOUR_KEY_HERE"}}}}',
        '"a.b": {"type": "sse", "url": "https://${H:-x}/sse", "headers": {"A": "Bearer <token>"}, "timeout": 5}, // c',
        'Add:\n```toml\n[mcp_servers.a]\nurl = "http://a:1/"\nbearer_token_env_var = "T"\ntool_timeout_sec = 1.5\n```',
        '{"inputs": [{"id": "k"}], "servers": {"a": {"command": "b c", "cwd": "${workspaceFolder}/${input:k}"}}}',
        '{"mcp": {"a": {"command": ["b", "{env:C}"], "environment": {"D": 1}}, "e": {"transport": {"url": "f"}}}}',
        '{"context_servers": {"a": {"command": {"path": "b", "args": []}}}}',
        "extensions:\n  - name: a\n    cmd: b\n    envs: {C: d}\n    args:\n      - e\n",
    ],
    "adr": [
        "# 1. Queues\n\n## Status\n\nSuperseded by [2. Logs](0002-logs.md)\n\nSupersedes 3\n\n## Decision\n\nYes.\n",
        '---\nstatus: "rejected"\ntags: [a]\n---\n# ADR-1: Queues\n\n## Decision Outcome\n```\n# b\n```\n',
        "Queues\n======\n* **Status:** proposed\n| Superseded by | ADR-7 |\n## Links\n* Supersedes [a](b%20c.md#d)\n",
        "# 2. 队列\n\n| 状态 | 日期 |\n|---|---|\n| 已被 ADR-7 取代 | 2024-01-05 |\n## 背景\n",
        "= Filas\n\n== Situação\n\n- [x] Aceita, substitui o ADR-1\n- [ ] Obsoleta\n\n**Decisão**\n",
    ],
    "rule": [
        "---\ndescription: A\nglobs: src/**/*.{ts,tsx},*.css # b\nalwaysApply: true\nstatus: draft\n---\n# C\n",
        "---\napplyTo: '**/*.py, a'\npaths:\n  - \"b/*\"\nsummary: |\n  c\nmeta:\n  d: [e]\n---\nF\n",
    ],
    "prose": [
        "DB_PASSWORD='a1b2c3d4'\nThe password for db is Base64-encoded.\n密码是 abc12345\n",
        "curl -s \\\n -u admin:s3cr3tpw https://a\nmysql -pabcdefg\nsk-1234-fix-the-login-redirect-loop",
    ],
    "auto-memory": [
        "---\nname: a\ndescription: 'It is \"so\"'\nmetadata:\n  type: feedback\n---\nText\n",
        "# Memory\n- [A](a.md) - b\n## Build\nmake\n## User preferences\n### Tone\nTerse\n",
    ],
    "stdio": [
        '[{"jsonrpc":"2.0","id":"a","method":"ping"},{"jsonrpc":"2.0","id":2,"method":"tools/list"},7]',
        '{"jsonrpc":"2.0","id":1,"method":"server/discover","params":{' + STATELESS + "}}",
        CALL % (1, "save_context", '"topic":"a","content":"# b"', "") + "\n" + CALL % (2, "read_context", "", ""),
        CALL % (1, "capture_lesson", '"title":"a","prevention":"b","keywords":["c"]', ""),
        CALL % (1, "search_context", '"query":"a","limit":1', f',{STATELESS},"inputResponses":{{"roots":{ROOTS}}}'),
        CALL % (1, "get_lessons", "", "") + '\n{"jsonrpc":"2.0","id":1,"result":' + ROOTS + "}",
        CALL % (1, "delete_context", '"topic":"a"', "")
        + '\n{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}',
        '{"jsonrpc":"2.0","method":"notifications/roots/list_changed"}\n'
        '{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":""}}',
    ],
    "triggers": [
        "git push --force !-u\ncd a && sudo -u b sh -c 'git push -f' | cat <<E\nx\nE\necho \"$(ls `pwd`)\" 2>&1 # c",
        "src/**/*.{ts,[jt]sx}\nsrc/a/b.ts",
        "Never run `a b` or c -d without `--e`; use `a b --f` instead of g.\nNão use `h:i` nem j. `k` está prohibido",
    ],
    "topic": [
        '---\ndescription: "One"\nstatus: Deprecated\nsupersedes: old\n---\n# Title\n\nBody\n',
        "---\ntype: lesson\nseverity: high\n---\n<<<<<<< a\n--token x\n=======\nkey: 'v'\n>>>>>>> b\n",
    ],
    "jsonc": [
        '{"a":{"b":[1,2.0,"//"]},"c":null}',
        '// top\r\n{\r\n\t"a": { /* x */ }, // y\r\n\t"b": [\r\n\t\t{"c": 1,},\r\n\t],\r\n}',
        '{\n  "a": {\n    "b": "\\"/*"\n    // end\n  }\n  , "c": []\n}\n',
    ],
    "toml": [
        'x = 1\na.b.c = "d" # e\na.f = [\n  1, # g\n  2,\n]\n\n[h]\n',
        '[a.b.c]\r\nd = """\r\n[a]"""\r\n\r\n# e\r\n[f]\r\n[a."g h"]\r\ni = { j.k = 1, j.l = [{}], m = 2 }',
        "[[a.b]]\nc = 1979-05-27 07:32:00\n[[a.b.d]]\ne = ''\n[x]\n[[a.b]]\n[a.b.f]\ng.h = nan\n",
    ],
    "yaml": [
        "---\n# a\nread:\nb: c # d\ne: [f, 'g', {h: 1}]\n",
        "a:\r\n  b:\r\n    c: |\r\n      d\r\n\r\n  # e\r\nf:\r\n- g: 1\r\n  h: [ ]\r\n- - i\r\n- j",
        'a: &x\n  b: 1\nc:\n  <<: *x\n  d: "e\n    f"\ng: !!str h\n? i\n: ~\n...\n',
    ],
    "blocks": [
        "# a\n\n<!-- B -->\nb\n<!-- E -->\nc",
        "```md\r\n<!-- B -->\r\n```\r\n<v>\r\nsign\r\n</v>\r\n",
        "- ~~~\n  a\n  ~~~\n<v>\nb\n</v>\n",
    ],
}

TOKENS = {
    "transcripts": [
        "null",
        "true",
        "1e999",
        "NaN",
        "-1",
        "9" * 30,
        "[]",
        "{}",
        "\\ud800",
        "\\u0000",
        "\\u001b",
        "</a>",
    ],
    "snippet": ["\n```\n", "\n...\n", "null", "1e999", "[]", "{}", "\\ud800", "${A}", "${input:", '"url":', '"name":'],
    "adr": ["---\n", "status: ", "\n## Status\n", "superseded by ", "supersedes ", "](", ".md)", "ADR-", "~~", "```"],
    "rule": ["---\n", "globs: ", "\n  - ", "[", "]", "', '", "{a,b}", " # c", "status: ", "\n  ", "!", "../"],
    "prose": ["password", "senha", " is ", "=", ": ", "${A}", "curl -u a:", "'", "\n", "SHA256", "_TOKEN="],
    "auto-memory": ["---\n", "type: user\n", "description: ", "metadata:\n  ", "\n## ", "preferences", "- [a](b.md)"],
    "stdio": ["null", "true", "NaN", "1e999", "[]", "{}", "\\ud800", "\\u0000", "\\n", '"scope":"personal",', "%00"],
    "triggers": [
        "$(",
        "<<",
        "&&",
        "\\\n",
        "$'",
        "((",
        "eval ",
        "env ",
        "never ",
        " with ",
        " such as ",
        "(e.g. ",
        "**/",
    ],
    "topic": ["---\n", "description: ", "status: ", "# ", "token", "Bearer ", "://", "@", "${A}", "|\n  "],
    "jsonc": ["//", "/*", "*/", "/**/", "\r\n", "\n  ", "{}", "[]", '"k":1,', "null", "\\u0061"],
    "toml": ['"""', "'''", "\r\n", "\n[a]\n", "\n[[a]]\n", "\n[a.z]\n", "\na.y=1\n", "{}", "[]", " # c\n"],
    "yaml": ["\n  ", "\n- ", "- ", ": ", "\nk:\n", "\r\n", " # c\n", "|+\n", ">-\n", "&x ", "*x", "[]", "{}"],
    "blocks": [*(f"\n{mark}\n" for mark in MARKS), "\n```\n", "\n~~~", "\r\n", "\n\n", "sign"],
}
