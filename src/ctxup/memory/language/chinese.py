"""Chinese particles, and the commonest words in talk about software."""

from ctxup.memory.language.base import Language


class Chinese(Language):
    particles = "的了是在我你他这那吗呢吧个们和请帮"
    very_common_words = "代码 文件 问题 修改 使用 可以 怎么 如何 测试"
