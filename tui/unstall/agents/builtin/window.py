"""How much one model takes in and may write out, in tokens, as far as that is known."""

from unstall.agents.builtin.conversation import Conversation
from unstall.agents.builtin.endpoint import Endpoint
from unstall.agents.builtin.faults import Overflow
from unstall.agents.builtin.listing import Listing
from unstall.settings import Settings

# A window past the first figure is left unused unless the person asks, as every request pays for all that it holds.
_HOSTED_WINDOW, _PRIVATE_WINDOW, _SMALLEST_WINDOW = 128_000, 32_000, 2048
_HOSTED_CAP, _SMALLEST_CAP = 16_000, 1024
_CAP_GROWTH = 4
_SMALLEST_SAMPLE = 1000  # characters; in a shorter request, the server's template outweighs the text
_USABLE = 0.95  # of the window, as sizes in tokens are estimates


class Window:
    def __init__(self, settings: Settings, endpoint: Endpoint, listing: Listing) -> None:
        guess = _PRIVATE_WINDOW if endpoint.is_private and not listing.window else _HOSTED_WINDOW
        wanted = settings.context_window or guess
        self.size = min(wanted, listing.window or wanted)
        self.listing = listing
        self._own_cap = settings.max_output_tokens
        # Small models ramble until they are stopped.
        usual_cap = max(self.size // 8, _SMALLEST_CAP) if listing.is_local else _HOSTED_CAP
        self._usual_cap = None if endpoint.has_openai_api else usual_cap
        self._characters_per_token = 3.0

    def tokens(self, characters: int) -> int:
        return int(characters / self._characters_per_token)

    def calibrate(self, characters: int, tokens: int) -> None:
        if characters >= _SMALLEST_SAMPLE:
            self._characters_per_token = min(max(characters / tokens, 1), 4)

    def holds(self, characters: int) -> bool:
        return self.tokens(characters) < self.size

    def has_ample_room(self, characters: int) -> bool:
        """Whether a local server's own figure shows that so much text cannot be what overflowed."""
        return self.listing.is_local and self.tokens(characters) < (self.listing.window or 0) / 2

    def fit(self, conversation: Conversation, fixed: int) -> None:
        """Leaves room for the answer, and for the `fixed` characters of instructions and tools."""
        tokens = max(self.size * _USABLE - (self._own_cap or self.size // 8), self.size / 2)
        conversation.fit(int(tokens * self._characters_per_token) - fixed)

    def shrink(self, conversation: Conversation, fixed: int, overflow: Overflow) -> bool:
        """Learns from an overflow. Returns whether the next request can be smaller."""
        characters, size = conversation.size, self.size
        self.size = min(size, overflow.window or max(self.tokens(fixed + characters), _SMALLEST_WINDOW))
        self.fit(conversation, fixed)
        if not (overflow.window and self.size < size):
            conversation.fit(characters * 3 // 4)  # whatever our estimate says, this much was too much
        return conversation.size < characters or self.size < size

    def output_cap(self, prompt_characters: int, *, raised: bool) -> int | None:
        """The cap covers reasoning too. vLLM and others refuse one that the window has no room for."""
        if self._own_cap or not self._usual_cap:
            return self._own_cap
        room = max(int(self.size * _USABLE) - self.tokens(prompt_characters), self.size // 8)
        return min(self._usual_cap * (_CAP_GROWTH if raised else 1), room)

    def keep_cap(self, cap: int | None) -> None:
        """A model that needed a larger cap once will need it again."""
        if cap and self._usual_cap:
            self._usual_cap = max(self._usual_cap, cap)
