"""In front of an existing panel: an accepted attempt ends by handing its card to the panel.

The panel owns the lock and decides, so nothing here is logged as "granted". The attempt succeeds
when the panel confirms that it has the card, and is denied if it does not.
"""

from facegate.access import messages as ev
from facegate.access.context import PolicyContext
from facegate.access.reasons import Denial
from facegate.hardware.events import PanelReceipt


class Handovers:
    """The cards that are on their way to the panel. A new attempt does not interrupt them."""

    def __init__(self, context: PolicyContext) -> None:
        self._context = context
        self._pending: dict[int, tuple[str, ev.Detail]] = {}

    def begin(self, attempt: int, person: str, bits: str | None, detail: ev.Detail) -> None:
        self._pending[attempt] = person, detail
        if bits:
            self._context.do(ev.SendCard(attempt, bits))
        else:
            self.finish(PanelReceipt(attempt, received=False))

    def finish(self, receipt: PanelReceipt) -> None:
        if receipt.attempt not in self._pending:
            return
        person, detail = self._pending.pop(receipt.attempt)
        if receipt.received:
            audit = ev.Audit("verified", person, detail={**detail, "card_passed": True})
        else:
            audit = ev.Audit("denied", person, Denial.PANEL_FAULT, detail=detail)
        self._context.do(audit, ev.Decided(receipt.attempt, person, audit.reason))
