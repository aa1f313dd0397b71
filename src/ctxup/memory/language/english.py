"""English.

The common words follow the most frequent words of changelogs, READMEs and docstrings, plus plain English, without
words that name a subject.
"""

from ctxup.memory.language.base import BanWords, Language

_ASKS_TO_REMEMBER = (
    r"(?:^|[.!?:;,]\s|\n)\s*(?:(?:please|also|and|ok|can you|could you),? )*"
    r"(?:remember(?! me\b| when\b)|(?:don't|do not|never) forget|(?:keep|bear) in mind|(?:make|take) a note)\b"
    r"|\b(?:from now on|going forward|for (?:the )?future reference|for next time)\b"
    r"|(?:^|[.!?]\s|\n)\s*(?:please |we |in (?:the )?future,? |next time,? )?(?:always|never) (?!mind\b)\w"
)
_CORRECTS = (
    r"^\s*(?:no|nope|wrong)[,.!] +(?!thanks|thank you|gracias|problem|worries|that's (?:fine|all|ok))"
    r"|\b(?:that's|that is|you're|you are|you got (?:it|that)) (?:wrong|incorrect|not (?:right|correct|how|what))\b"
    r"|\bi (?:already |just )?(?:told you|said)\b|\bhow many times (?:do|have|must) i\b"
    r"|\b(?:stop|you keep) (?:us|do|add|mak|writ|forgett)ing\b|\b(?:don't|do not|never) do (?:that|this|it) again\b"
)


class _Bans(BanWords):
    negations = """
    never, do not, don't, dont, must not, mustn't, should not, shouldn't, may not, shall not, not to, avoid, stop,
    refrain from, no longer, under no circumstances, forbidden, banned, prohibited, disallowed, not allowed,
    not permitted, cannot, can't, can not, ask before, confirm before, not even, \u274c, \U0001f6ab
    """
    contrasts = "instead of, rather than, in place of, not, no"
    preferences = "prefer over, prefer to, favor over, favour over"
    verdicts = """
    is forbidden, are forbidden, is banned, are banned, is prohibited, are prohibited, is not allowed, are not allowed,
    is not permitted, are not permitted, is off limits, is strictly forbidden, are strictly forbidden,
    is never allowed, are never allowed, must never be, must not be, should never be, should not be
    """
    requirements = "always"
    not_orders = "it, they, if you, if we, when you, when we, unless you"
    auxiliaries = "does, did, is, are, was, were, will, would, can, could, might, has, have, had, need, or"
    neglects = "skip, bypass, ignore, disable, edit, modify, change, touch, write, update, hand-edit"
    pronouns = "it, this, that, them"
    reversals = "forget, forgetting, fail, hesitate, need, have to, omit, neglect, worry, finish, commit without"
    run_verbs = "run, running, execute, executing, invoke, invoking, launch, launching, type, issue, do, doing"
    use_verbs = "use, using, call, calling, pass, passing, add, substitute, try, attempt, reach for, rely on"
    fillers = """
    ever, the, a, an, any, bare, plain, raw, direct, global, system, full, directly, manually, locally, globally,
    yourself, by hand, again, here, anymore, anywhere, at all, just, simply, blindly, either, command, commands, flag,
    option, cli, these, the following, you, should you, to, please, on your own,
    automatically, standard, native, regular, default, following, such, both, destructive, dangerous, interactive
    """
    alternatives = "or, nor, and, and/or"
    means = "with, via, using, through, by running, by using, by calling"
    examples = "like, such as, e.g., e.g, eg, including, for example, i.e., i.e, commands"
    without = "without"
    conditions = "without, before, after, until, unless, if, when, whenever, while, during, except, for, to"
    timing = "without, before, after, until"
    places = "in, on, inside, outside, from, at, against, within, into"
    reasons = "because, since, as, so, which, it, but, then, use, prefer, instead, always, and, only"
    permissions = "ask, confirm, approv, permi, consent, explicit, request, told, tell, instruct, user, authori"
    everywhere = """
    project, projects, repo, repository, codebase, monorepo, workspace, machine, anything, reason, circumstances,
    install, installing, installs, add, manage, managing, management, package, packages, dependency, dependencies,
    run, running, tests, scripts, python, node
    """
    prose_endings = "ing, tion, sion, ment, ness, ity, ance, ence, ly, ed, ive, ous, able, ful, less, ical, ture"
    participle_endings = "ed, built, made, written"
    idioms = (
        (r"(?:git )?(?:force|forced)[- ]?push(?:es|ing)?", "git push --force"),
        (r"push(?:ing)? (?:\w+ ){0,2}(?:to|on|onto|into) (?:the )?(main|master|develop|trunk)", r"git push \1"),
        (r"amend(?:ing)?(?= (?:\w+ ){0,2}commits?\b| \W|$)", "git commit --amend"),
        (r"(?:hard[- ]reset|reset --hard)", "git reset --hard"),
        (r"(commit|push|rebase|stash)", r"git \1"),
    )


class English(Language):
    bans = _Bans
    lasting_rule = (
        r"(?:^\W*|[,:;-] |\b(?:please|and|but|also|(?:you|we) (?:should|must)|to|we) )"
        r"(?:never|always|don'?t ever|do not ever) (?!mind|been|the\b|an?\b|get\b|got|seen|saw|\w+(?:ed|[^s]s|ing)\b)\w"
        r"|\b(?:from now on|going forward|in (?:the )?future,|for future reference)|^(?:please )?remember(?: that|:)"
    )
    one_off = r"\b(?:yet|for now|right now|this time|today|for this (?:task|one|change|pr|test))\b"
    stop_words = """
    a about above after again all also am an and any anything are aren as at be because been before being both but by
    can cannot could couldn d did didn do does doesn doing don done each else even ever every for from get give go going
    got had has have having he hello her here hey hi him his how i if in into is isn it its just know let like ll m may
    maybe me might more most much must my need no not now of off ok okay on once only or other our out over own please
    re really s same see she should shouldn so some something still such sure t tell than thank thanks that the their
    them then there these they thing things think this those through to too under until up us ve very want was wasn way
    we well were what when where whether which while who why will with without won would yes yet you your
    """
    very_common_words = """
    add allow always app argument bug build call case change check class code command contain continue create current
    data default error example explain file find first fix follow function good help implement implementation include
    instead issue lesson line list look main make method module name never new next note number object old one open
    option package pass problem project provide read remove repo require return review right run say set show source
    start string support system test time topic try two type update use user value version work write
    """
    everyday_words = """
    able accept access accord account across act action active actual actually additional address adjust advance affect
    ago agree ahead almost along already alternative although amount another answer anymore anyway appear append
    application apply approach appropriate area around array ask assume attempt attribute automatic automatically
    available avoid away back bad base basic become begin behavior behaviour behind below best better between big bit
    black blank block blue body book bottom box break bring broken built button byte came care careful cause center
    certain chance character child choice choose clean clear click client close collect color colour column combine come
    comment common compare complete complex component compute condition config configuration configure consider
    consistent constant content context control convert copy core correct count couple course cover custom cut date day
    deal decide declare deep define definition delete depend describe description design detail detect determine develop
    development difference different direct directly directory disable display doc document double down drop due
    duplicate during early easier easy edge edit effect either element empty enable end enough ensure enter entire entry
    equal etc event everything exact exactly except exist exit expect explicit expression extend extra fact fail failure
    fall false far fast feature feel few field figure fill filter final fine finish fit flag folder font force forget
    form format forward found free front full further future general generate global great green group guess guide half
    hand handle happen hard head header high hold home hour idea ignore image immediately import important improve
    increase indicate info information initial input insert inside install instance intend interface internal introduce
    invalid item itself job join keep key kind known label language large last late later latest lead learn least leave
    left length less level library light limit link little live load local location logic long longer loop lose lot low
    maintain major manage manual many map mark match matter max maximum mean member mention message middle min mind
    minimal minimum minor minute miss mode model modify moment month morning move multiple necessary nice night node
    none normal nothing notice null occur often operation order original otherwise output outside page pair parameter
    parent parse part particular past path pattern people per perform perhaps person pick piece place plain plan play
    point position possible prefer prefix prepare present pretty prevent previous print private probably process produce
    program proper properly property public pull purpose push put question quick quite raise range rather raw reach
    ready real reason receive recent recommend record red reduce refactor reference regular relate relative relevant
    remain remember rename repeat replace report repository represent request reset resolve resource response rest
    result room root round row rule safe sample save screen script search second section seem select self send sense
    sent separate sequence server service setting setup several share short side similar simple simplify simply since
    single size skip slow small software solution soon sort space special specific specify split standard state
    statement status stay step stop store story strip structure stuff style suggest summary suppose switch symbol table
    tag take talk target task team text third though three today together tomorrow tool top total track treat tree true
    turn typo understand unit unknown unless unused usage useful usual usually valid variable various verify via view
    wait warn warning watch web week went white whole wide window within word world wrap wrong wrote year yesterday zero
    """
    endings = (("s", ""), ("es", ""), ("ies", "y"), ("ied", "y"), ("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e"))
    reminder_patterns = (_ASKS_TO_REMEMBER, _CORRECTS)
    reminder_cues = (
        *("remember", "forget", "in mind", "note", "now on", "forward", "future", "next time", "always", "never"),
        *("no,", "no.", "no!", "nope", "wrong", "not ", "n't ", "told", "said", "stop ", "again", "many times"),
    )
    go_on_phrases = (
        *("go on", "go ahead", "carry on", "continue", "keep going", "keep working", "keep at it", "proceed", "resume"),
        *("pick up", "pick it up", "pick this up", "take over", "take it from", "finish", "where were we"),
    )
    go_on_fillers = """
    ok okay alright right yes hi hey hello so now then just and please pls thanks thank you can could would will let
    lets s i we he she they was were had been it its that this the my our with from in on of to what there here left off
    stopped doing started last previous earlier yesterday other task work job conversation session chat editor agent
    """
