"""The words of decision records, by language. To add a language, add its `RecordWords` to `_LANGUAGES`.

Each value is a regular expression in lower case. An accented letter also matches the plain one, since people leave
accents out; a plain letter matches only itself. `§` stands for a reference to another record.
"""

import re
import unicodedata
from functools import cache
from typing import NamedTuple


class RecordWords(NamedTuple):
    folder: str
    """The name of a folder of records."""
    template: str
    status: str
    """The heading or label above a status. `context` and `decision` are headings too."""
    context: str
    decision: str
    accepted: str
    proposed: str
    rejected: str
    deprecated: str
    superseded: str
    """Says that this record was replaced."""
    supersedes: str
    """Says that this record replaces others. It includes the references, or else whatever shows the direction."""
    related: str
    """Any other relation, with its references."""
    partly: str
    negation: str
    this_record: str


_ENGLISH = RecordWords(
    folder="adrs?|madr|(?:(?:architectur(?:e|al)|design|technical) )?decisions?(?: (?:records?|logs?))?",
    template="template",
    status="(?:current |decision |adr )?(?:status|state)",
    context="context(?: (?:and|&) problem(?: statement)?)?|problem statement|background",
    decision="(?:the )?decisions?(?: outcome| made| (?:and|&) \\w+)?",
    accepted="accepted|approved|adopted|active|implemented|decided|agreed|done|final|amended|current|completed?",
    proposed="proposed|proposal|draft|pending|open|wip|deferred|on hold|(?:in|under) (?:review|discussion)|not yet",
    rejected="rejected|withdrawn|declined|abandoned|cancell?ed|not (?:accepted|adopted|approved)",
    deprecated="deprecated|obsoleted?|retired|archived|outdated|inactive|reverted|revoked|no longer",
    superseded="super[sc]ee?ded|replaced|(?:obsoleted|deprecated) (?:by|in favou?r of)",
    supersedes="(?:super[sc]ee?des|replaces|obsoletes|deprecates)(?: the)? §",
    related="(?:amends|extends|(?:amended|extended|refined) by|relate[ds](?: to)?|see also|depends on) §",
    partly="partial(?:ly)?|partly|in part|parts? of",
    negation="not|never|(?:will|may|to) be",
    this_record="this|now",
)
_PORTUGUESE = RecordWords(
    folder="(?:registros? de )?decis(?:ão|ões)(?: (?:de arquitetura|arquiteturais|técnicas))?",
    template="modelo",
    status="estado|situação",
    context="contexto(?: e \\w+(?: do problema)?)?",
    decision="decis(?:ão|ões)(?: tomada)?|resultado da decisão",
    accepted="aceit[oae]|aprovad[oa]|adotad[oa]|implementad[oa]|decidid[oa]|ativ[oa]|vigente|em vigor",
    proposed="propost[oa]|rascunho|pendente|em (?:análise|discussão|revisão|avaliação)|ainda não",
    rejected="rejeitad[oa]|recusad[oa]|reprovad[oa]|descartad[oa]|cancelad[oa]|não (?:aceit|aprovad)[oa]",
    deprecated="(?:obsolet|depreciad|deprecad|descontinuad|revogad|arquivad|desatualizad|inativ)[oa]",
    superseded="substituíd[oa]|superad[oa]|suplantad[oa]|supersedid[oa]",
    supersedes="(?:substitui|supera|revoga)(?: [oa]s?)?(?: decisão)? §",
    related="(?:complementa|altera|relacionad[oa] (?:a|com))(?: [oa])? §",
    partly="parcialmente|em parte",
    negation="não|será",
    this_record="est[ae]|ess[ae]",
)
_SPANISH = RecordWords(
    folder="(?:registros? de )?decisiones(?: (?:de arquitectura|arquitectónicas|técnicas))?",
    template="plantilla",
    status="estado|estatus",
    context="contexto(?: y [\\w ]{1,30})?",
    decision="decisión(?: tomada)?|decisiones|resultado de la decisión",
    accepted="aceptad[oa]|aprobad[oa]|adoptad[oa]|activ[oa]",
    proposed="propuest[oa]|borrador|pendiente|en (?:revisión|discusión)",
    rejected="rechazad[oa]|retirad[oa]|no aceptad[oa]",
    deprecated="(?:desaprobad|derogad|archivad|desactualizad)[oa]|en desuso",
    superseded="re?emplazad[oa]|sustituid[oa]",
    supersedes="(?:re?emplaza|sustituye)(?: al?)?(?: la| el| los| las)?(?: decisión)? §",
    related="(?:modifica|relacionad[oa] con)(?: al?)? §",
    partly="parcialmente|en parte",
    negation="no",
    this_record="est[ae]",
)
_GERMAN = RecordWords(
    folder="(?:architektur ?|design ?)?entscheidungen",
    template="vorlage",
    status="zustand|entscheidungsstatus",
    context="kontext(?: und \\w+)?|hintergrund|problemstellung|ausgangslage",
    decision="entscheidung(?:en|sergebnis)?|beschluss|ergebnis der entscheidung",
    accepted="akzeptiert|angenommen|beschlossen|genehmigt|entschieden|umgesetzt|freigegeben|aktiv|gültig",
    proposed="vorgeschlagen|vorschlag|entwurf|offen|in (?:diskussion|prüfung)|noch nicht",
    rejected="abgelehnt|verworfen|zur(?:ü|ue)ckgezogen|nicht (?:akzeptiert|angenommen)",
    deprecated="veraltet|(?:ü|ue)berholt|obsolet|hinfällig|ungültig|aufgehoben|archiviert|nicht mehr",
    superseded="ersetzt|abgel(?:ö|oe)st|(?:ü|ue)berholt durch",
    supersedes="ersetzt(?: (?:die|den|das))?(?: entscheidung)? §|ersetzt (?:die|den|das|eine?n?) |löst § ab|löst ab §",
    related="(?:ergänzt|erweitert|siehe auch)(?: durch)? §",
    partly="teilweise|in teilen",
    negation="nicht",
    this_record="diese[rs]?|wurde",
)
_FRENCH = RecordWords(
    folder="décisions(?: (?:d.?architecture|architecturales|techniques))?",
    template="modèle|gabarit",
    status="statut|état",
    context="contexte(?: et [\\w ]{1,30})?",
    decision="décisions?(?: prise| retenue)?|résultat de la décision",
    accepted="(?:accepté|approuvé|adopté|validé|décidé|acté|implémenté)e?|actif|en vigueur",
    proposed="proposée?|proposition|brouillon|en (?:attente|discussion|cours)",
    rejected="(?:rejeté|refusé|abandonné|annulé|retiré)e?|non retenue?",
    deprecated="obsolète|(?:déprécié|périmé|archivé|abrogé)e?|cadu(?:c|que)",
    superseded="(?:remplacé|supplanté|supersédé)e?",
    supersedes="(?:remplace|supplante)(?: l[ae']s?)?(?: décision)? §|remplace (?:l[ae']|une? )",
    related="(?:complète|amende|voir aussi)(?: l')? §",
    partly="partiellement|en partie",
    negation="non|pas|sera",
    this_record="cet(?:te)?",
)
_CHINESE = RecordWords(
    folder="(?:架[构構]|技[术術])?[决決]策(?:[记記][录錄])?",
    template="模板|範本",
    status="(?:当前|[决決]策)?[状狀][态態]",
    context="背景(?:[与和及].{1,6})?|上下文",
    decision="[决決][策定](?:[结結]果|[内內]容)?",
    accepted="[已被]{0,2}(?:接受|[采採][纳納用]|批准|通[过過]|[实實][施现現]|生效|确定|确认|[决決]定)",
    proposed="已?提[议議案出]|草[案稿]|待(?:定|[审审評评讨确批])|[讨討][论論]中|[评評][审審]中",
    rejected="[已被]{0,2}(?:拒[绝絕]|否[决決]|[驳駁]回|撤回|放[弃棄])|[未不][采採][纳納用]|未通[过過]",
    deprecated="[已被]{0,2}(?:[废廢][弃棄止除]|[弃棄]用|[过過][时時期]|作[废廢]|失效|[归歸][档檔])",
    superseded="已?[被由][^,;。]{0,30}?(?:取代|替代|替[换換]|代替)|已?(?:取代|替代|替[换換])(?!\\w)",
    supersedes="(?<![被由])(?:取代|替代|替[换換]|代替)了? §",
    related="(?:[补補]充|修[订訂]|相[关關]) §",
    partly="部分",
    negation="未|[将將]",
    this_record="本|此|[该該]",
)
_JAPANESE = RecordWords(
    folder="(?:意思)?決定(?:記録)?|設計判断",
    template="テンプレート|雛形",
    status="ステータス|状態",
    context="コンテキスト|コンテクスト|文脈|背景(?:と.{1,6})?",
    decision="(?:意思)?決定(?:事項|内容|結果)?|判断",
    accepted="承認(?!待)|採用|採択|受理|受け?入れ|承諾|合意|確定|実装済|有効",
    proposed="提案|草案|下書き|ドラフト|検討中|保留|レビュー中|承認待ち|未承認",
    rejected="却下|棄却|否決|拒否|不採用|不承認|取り?下げ|見送り",
    deprecated="廃止|非推奨|廃棄|破棄|無効",
    superseded="置き?換(?!え?(?:元|対象))(?:え|わ)?|差し?替え|代替(?:済|され)|取って代わられ",
    supersedes="§ を (?:置き?換|差し?替|代替|廃止)|置き?換え?(?:元|対象) §",
    related="関連 §",
    partly="一部",
    negation="未",
    this_record="本|この",
)
_LANGUAGES = (_ENGLISH, _PORTUGUESE, _SPANISH, _GERMAN, _FRENCH, _CHINESE, _JAPANESE)


@cache
def pattern(field: str) -> re.Pattern[str]:
    """Returns a pattern for one of the fields of `RecordWords`, in any language and as a whole word."""
    source = "|".join(getattr(language, field) for language in _LANGUAGES)
    source = re.sub("[\u00e0-\u00ff]", lambda c: f"[{c[0]}{unicodedata.normalize('NFD', c[0])[0]}]", source)
    # A reference is `§N§` by now, and there may be several. Scripts without spaces have none around it either.
    references = r"(?:§\d+§(?:[\s,&、和と]|and|und|et|e|y){0,7}){1,20}"
    source = (
        source.replace(" §", r"[\s:]{0,5}§").replace("§ ", r"§\s?").replace("を ", r"を\s?").replace("§", references)
    )
    # Only Latin script has word boundaries.
    edge = "(?:(?<![a-z\u00e0-\u00ff])|(?![a-z\u00e0-\u00ff]))"
    return re.compile(f"{edge}(?:{source}){edge}")


def is_word(field: str, text: str) -> bool:
    """Whether a name, heading or label is just one of a field's words, in any case and with any separators."""
    return pattern(field).fullmatch(re.sub(r"[\s_-]+", " ", simplified(text)).strip()) is not None


def simplified(text: str) -> str:
    """Returns the text in lower case, with composed accents and with full-width forms as their ASCII ones."""
    return unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
