"""Every provider, by its name in the audit file."""

from ..core.audit import Model
from .adapter import Adapter
from .anthropic import Anthropic
from .gemini import Gemini
from .local import Local
from .openai import Compatible, DeepSeek, Mistral, OpenAI

ADAPTERS: dict[str, type[Adapter]] = {
    "openai": OpenAI,
    "gemini": Gemini,
    "mistral": Mistral,
    "deepseek": DeepSeek,
    "anthropic": Anthropic,
    "compatible": Compatible,
    "local": Local,
}


def adapter_for(model: Model) -> Adapter:
    return ADAPTERS[model.provider](model)
