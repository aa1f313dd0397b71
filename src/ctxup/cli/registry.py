"""Every command, in the order that help lists them. A command's module loads only when it is needed."""

from ctxup.base.records import NamedTuple


class Listing(NamedTuple):
    target: str
    """`module:function` below `ctxup.cli.commands`."""
    panel: str
    hidden: bool = False


DAILY = "Every day"
SET_UP = "Set up"
CHECK = "See what is set up"
SERVERS = "Manage your other MCP servers"
SHARE = "Share with a team or another machine"
ACCOUNT = "Sign in"
REFRESH = "Keep it current"
TAKE_BACK = "Take it back"
FOR_EDITORS = "Called by editors"

# A name with a space is a subcommand.
COMMANDS = {
    "remember": Listing("remember:remember", DAILY),
    "memory list": Listing("memory_overview:list_topics", DAILY),
    "memory show": Listing("memory:show", DAILY),
    "memory search": Listing("memory:search", DAILY),
    "memory add": Listing("memory_edit:add", DAILY),
    "memory edit": Listing("memory_edit:edit", DAILY),
    "memory remove": Listing("memory_edit:remove", DAILY),
    "memory retire": Listing("memory_edit:retire", DAILY),
    "memory restore": Listing("memory_edit:restore", DAILY),
    "memory move": Listing("memory_edit:move", DAILY),
    "memory pin": Listing("memory_edit:pin", DAILY),
    "memory unpin": Listing("memory_edit:unpin", DAILY),
    "memory review": Listing("memory_review:review", DAILY),
    "memory import": Listing("memory_import:import_notes", DAILY),
    "memory log": Listing("memory:log", DAILY),
    "memory stats": Listing("memory_overview:stats", DAILY),
    "memory check": Listing("memory:check", DAILY),
    "memory recall": Listing("recall:recall", DAILY),
    "handoff": Listing("conversations:handoff", DAILY),
    "conversations list": Listing("conversations:list_conversations", DAILY),
    "conversations show": Listing("conversations:show", DAILY),
    "conversations search": Listing("conversations:search", DAILY),
    "conversations forget": Listing("conversations:forget", DAILY),
    "setup": Listing("setup:setup", SET_UP),
    "init": Listing("setup:init", SET_UP),
    "configure": Listing("refresh:configure", SET_UP),
    "overview": Listing("overview:overview", CHECK, hidden=True),
    "status": Listing("status:status", CHECK),
    "doctor": Listing("doctor:doctor", CHECK),
    "detect-editors": Listing("describe:detect_editors", CHECK),
    "generate-configs": Listing("describe:generate_configs", CHECK),
    "list": Listing("list_servers:list_servers", SERVERS),
    "add": Listing("servers:add", SERVERS),
    "copy": Listing("manage_servers:copy", SERVERS),
    "search": Listing("search:search", SERVERS),
    "secure": Listing("secure:secure", SERVERS),
    "disable": Listing("manage_servers:disable", SERVERS),
    "enable": Listing("manage_servers:enable", SERVERS),
    "remove": Listing("servers:remove", SERVERS),
    "sync": Listing("sync:sync", SHARE),
    "export": Listing("secure:export", SHARE),
    "login": Listing("account:login", ACCOUNT),
    "whoami": Listing("account:whoami", ACCOUNT),
    "logout": Listing("account:logout", ACCOUNT),
    "self-update": Listing("self_update:self_update", REFRESH),
    "update-configs": Listing("refresh:update_configs", REFRESH),
    "update-rules": Listing("refresh:update_rules", REFRESH),
    "update-hooks": Listing("refresh:update_hooks", REFRESH),
    "migrate-remote": Listing("refresh:migrate_remote", REFRESH),
    "history": Listing("take_back:history", TAKE_BACK),
    "undo": Listing("take_back:undo", TAKE_BACK),
    "uninstall": Listing("take_back:uninstall", TAKE_BACK),
    "forget": Listing("take_back:forget", TAKE_BACK),
    "serve": Listing("serve:serve", FOR_EDITORS),
    "server": Listing("serve:serve", FOR_EDITORS, hidden=True),
    "bridge": Listing("bridge:bridge", FOR_EDITORS),
    "headers": Listing("headers:headers", FOR_EDITORS),
    "launch": Listing("launch:launch", FOR_EDITORS),
    "hook": Listing("hook:hook", FOR_EDITORS),
}
WITH_ACCOUNT = frozenset(
    {"setup", "configure", "generate-configs", "login", "whoami", "update-configs", "update-rules", "migrate-remote"}
)
"""The commands whose help lists --account-mode. The others accept it too, for scripts that pass it to all."""
GROUPS = {
    "memory": "Read, change and check the built-in memory.",
    "conversations": "Find and read past conversations, from any editor.",
}
