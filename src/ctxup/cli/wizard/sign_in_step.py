"""Signs the user in: with an existing key, by browser, with a pasted key, or by leaving it to the editors."""

from ctxup.base.asking import Option
from ctxup.base.errors import CtxupError
from ctxup.base.settings import AUTH, KEYLESS, URL, Settings
from ctxup.cli.sign_in_prompts import device_login
from ctxup.cli.wizard import screen
from ctxup.cli.wizard.answers import Answers
from ctxup.cli.wizard.questions import choose, secret, type_in
from ctxup.commands import sign_in
from ctxup.commands.sign_in import SignIn
from ctxup.intent.precedence import chosen_settings

_LABEL = "Sign-in"
# Another key can fix these errors.
_KEY_FAULTS = ("unauthorized", "bad_key", "no_key", "keyring_unavailable")


def ask_sign_in(answers: Answers, *, browser: bool) -> None:
    if not answers.provider.needs_account:
        return
    addresses, settled = _reach_server(answers)
    if settled:
        return
    if answers.request.settings[AUTH] == "oauth":
        _leave_to_editors(answers)
    elif answers.settings[AUTH] == "env":
        answers.change(without_key=True)
        screen.answered(_LABEL, f"The editors read {answers.provider.key_style.variable}")
    elif answers.request.dry_run:
        answers.change(without_key=True)
        screen.answered(_LABEL, "Not in a preview", "a real run signs in here")
    else:
        _get_key(answers, addresses, browser=browser)


def _chosen(answers: Answers) -> Settings:
    return chosen_settings(answers.context, answers.provider, answers.request.settings).settings


def _reach_server(answers: Answers) -> tuple[Settings, bool]:
    """The server's addresses, and whether the user is already signed in."""
    provider = answers.provider
    asks = not (provider.defaults[URL] or answers.request.settings[URL])
    address = sign_in.named_addresses(answers.context, provider, _chosen(answers))[URL] or ""
    while True:
        if asks:
            address = type_in(f"Address of your {provider.title}:", address)
            answers.set(Settings(url=address if "://" in address else f"https://{address}"))
        try:
            addresses = sign_in.addresses_of(answers.context, provider, _chosen(answers))
            found, refusal = _try_what_is_at_hand(answers)
        except CtxupError as error:
            if not asks:
                raise
            screen.problem(error)
            continue
        if not provider.defaults[URL]:
            screen.answered("Server", str(addresses[URL]))
        if refusal:
            screen.problem(refusal, fix=False)
        if found:
            _accept(answers, found)
        return addresses, found is not None


def _try_what_is_at_hand(answers: Answers) -> tuple[SignIn | None, CtxupError | None]:
    """A working sign-in from the stored or given key, or else why that key fails."""
    refusal = None
    try:
        found = sign_in.find_key(answers.context, answers.provider, _chosen(answers), answers.request.key)
        if found.key or (
            answers.provider.accounts.may_be_keyless and (answers.settings[KEYLESS] or not answers.request.offline)
        ):
            try:
                return _checked(answers, found), None
            except CtxupError as error:
                if found.key or error.code != "unauthorized":
                    raise
    except CtxupError as error:
        if error.code not in _KEY_FAULTS:
            raise
        refusal = error
    return None, refusal


def _checked(answers: Answers, signed_in: SignIn) -> SignIn:
    if not answers.request.offline:
        with answers.context.waiting(f"Asking {answers.provider.title}"):
            signed_in.check(answers.context)
    return signed_in


def _accept(answers: Answers, signed_in: SignIn) -> None:
    offline = answers.request.offline
    answers.account = None if offline else signed_in
    if signed_in.key is None:
        screen.answered(_LABEL, "None needed", "this server is open")
    else:
        screen.answered(_LABEL, signed_in.account or "With a key", "not checked while offline" if offline else "")


def _leave_to_editors(answers: Answers) -> None:
    answers.set(Settings(auth="oauth"))
    answers.change(key=None, without_key=True)
    screen.answered(_LABEL, "In each editor", "by OAuth, when it first connects")


def _get_key(answers: Answers, addresses: Settings, *, browser: bool) -> None:
    way = "oauth" if answers.settings[AUTH] == "oauth" else None
    if answers.provider.accounts.key_advice:
        screen.note(answers.provider.accounts.key_advice, "dim")
    while True:
        text = ""
        if answers.provider.accounts.has_device_login:
            way = choose(f"How do you want to sign in to {answers.provider.title}?", _ways(answers), way)
            if way == "paste" and not (text := secret("Paste your key (Enter alone goes back):")).strip():
                continue
        else:
            text = secret("Paste an API token (Enter alone: editors sign in by OAuth):")
            way = "paste" if text.strip() else "oauth"
        if way == "oauth":
            _leave_to_editors(answers)
            return
        try:
            if way == "browser":
                signed_in, notices = _mint(answers, addresses, browser=browser)
            else:
                signed_in, notices = _checked(answers, sign_in.with_new_key(answers.provider, addresses, text)), []
        except CtxupError as error:
            if error.code not in (*_KEY_FAULTS, "login_denied", "login_expired"):
                raise
            screen.problem(error, fix=error.code in ("bad_key", "keyring_unavailable"))
            continue
        # On the request it outranks a rejected key that is still in the environment.
        answers.change(key=signed_in.key and signed_in.key.reveal())
        if answers.settings[AUTH] == "oauth":
            answers.set(Settings(auth="auto"))
        _accept(answers, signed_in)
        for notice in notices:
            screen.note(notice)
        return


def _ways(answers: Answers) -> list[Option[str]]:
    return [
        *(
            []
            if answers.request.offline
            else [Option("browser", "In the browser", "approve a code; ctxup keeps the key")]
        ),
        Option("paste", "Paste a key", "one that you already have"),
        Option("oauth", "In each editor", "by OAuth, with no key; recommended for VS Code"),
    ]


def _mint(answers: Answers, addresses: Settings, *, browser: bool) -> tuple[SignIn, list[str]]:
    answers.context.store.probe()
    key = device_login(answers.session, answers.provider, addresses, browser=browser)
    # The service shows a key only once, so it is stored before anything else can fail.
    notices = sign_in.with_new_key(answers.provider, addresses, key).save(answers.context)
    signed_in = _checked(answers, sign_in.with_new_key(answers.provider, addresses, key))
    signed_in.save(answers.context)  # Again, now with the account's name.
    return signed_in, notices
