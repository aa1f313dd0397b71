"""Every command, in the order that help lists them. A command's module loads only when it is needed."""

from typing import NamedTuple


class Listing(NamedTuple):
    target: str
    """`module:function` below `ctxup.cli.commands`."""
    panel: str
    hidden: bool = False


SET_UP = "Set up and use the memory"
CHECK = "See what is set up"
SERVERS = "Manage your other MCP servers"
SHARE = "Share with a team or another machine"
ACCOUNT = "Sign in"
REFRESH = "Keep it current"
TAKE_BACK = "Take it back"
FOR_EDITORS = "Called by editors"

# A name with a space is a subcommand.
COMMANDS = {
    "setup": Listing("setup:setup", SET_UP),
    "init": Listing("setup:init", SET_UP),
    "configure": Listing("refresh:configure", SET_UP),
    "remember": Listing("remember:remember", SET_UP),
    "memory list": Listing("memory_overview:list_topics", SET_UP),
    "memory show": Listing("memory:show", SET_UP),
    "memory search": Listing("memory:search", SET_UP),
    "memory add": Listing("memory_edit:add", SET_UP),
    "memory edit": Listing("memory_edit:edit", SET_UP),
    "memory remove": Listing("memory_edit:remove", SET_UP),
    "memory retire": Listing("memory_edit:retire", SET_UP),
    "memory restore": Listing("memory_edit:restore", SET_UP),
    "memory move": Listing("memory_edit:move", SET_UP),
    "memory pin": Listing("memory_edit:pin", SET_UP),
    "memory unpin": Listing("memory_edit:unpin", SET_UP),
    "memory review": Listing("memory_review:review", SET_UP),
    "memory import": Listing("memory_import:import_notes", SET_UP),
    "memory log": Listing("memory:log", SET_UP),
    "memory stats": Listing("memory_overview:stats", SET_UP),
    "memory check": Listing("memory:check", SET_UP),
    "memory recall": Listing("recall:recall", SET_UP),
    "handoff": Listing("conversations:handoff", SET_UP),
    "conversations list": Listing("conversations:list_conversations", SET_UP),
    "conversations show": Listing("conversations:show", SET_UP),
    "conversations search": Listing("conversations:search", SET_UP),
    "conversations forget": Listing("conversations:forget", SET_UP),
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
GROUPS = {
    "memory": "Read, change and check the built-in memory.",
    "conversations": "Find and read past conversations, from any editor.",
}
