"""Gets semantic search ready when the user chooses it, and tells doctor whether it works."""

from collections.abc import Callable

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.settings import Settings
from ctxup.memory import embedding
from ctxup.memory.catalog import Catalog
from ctxup.memory.layers import layers_for
from ctxup.memory.vectors import meaning_of
from ctxup.providers.base import Track
from ctxup.providers.local.settings import MODEL_DIR


def preparation(host: Host, settings: Settings, track: Track, *, offline: bool) -> Callable[[], list[str]]:
    """Raises if semantic search cannot work. Otherwise returns the step that downloads the model and indexes."""
    folder = _model_folder(host, settings)
    embedding.check_libraries()
    needs_download = not settings.has(MODEL_DIR) and not embedding.is_downloaded(folder)
    if not needs_download:
        embedding.Model(folder)
    elif offline:
        fix = "Leave out --offline, or name a folder that has it with --model-dir."
        raise CtxupError("The model for semantic search has not been downloaded yet.", fix, code="no_model")

    def download_and_index() -> list[str]:
        if needs_download:
            embedding.download(folder)
            embedding.Model(folder)
        notes = [f"Semantic search is on, with the model in {host.pretty(host.path(folder))}."]
        for layer in layers_for(str(host.cwd), str(host.home), str(host.config_dir)):
            try:
                meaning_of(folder).index(Catalog(layer.config().folder(), str(host.cache_dir)), track)
            except CtxupError as error:
                notes.append(str(error))
        return notes

    return download_and_index


def fallback_notes(host: Host, settings: Settings) -> list[str]:
    try:
        embedding.Model(_model_folder(host, settings))
    except CtxupError as error:
        return [f"The built-in memory falls back to keyword search. {error}"]
    return []


def _model_folder(host: Host, settings: Settings) -> str:
    return settings[MODEL_DIR] or embedding.download_folder(str(host.cache_dir))
