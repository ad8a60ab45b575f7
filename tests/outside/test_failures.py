import time
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unstall.agents.base import AgentError, Outage, Refused, UsageLimit
from unstall.agents.failures import ConversationTooLong, failure, failure_in_reply
from unstall.agents.reset_times import reset_time

NOW = datetime.fromisoformat("2026-12-30T14:00+01:00").timestamp()  # a Wednesday


@pytest.fixture
def in_berlin(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("It resets at 3am.", "2026-12-31T03:00+01:00"),
        ("or try again at 6:04 PM.", "2026-12-30T18:04+01:00"),
        ("try again at Jan 3rd, 2027 11:48 PM.", "2027-01-03T23:48+01:00"),
        ("resets Jan 2 at 9am (Asia/Seoul)", "2027-01-02T09:00+09:00"),
        ("resets Jan 2, 9am", "2027-01-02T09:00+01:00"),
        ("· resets 10:30pm (America/Argentina/Buenos_Aires) · /upgrade", "2026-12-30T22:30-03:00"),
        ("Your limit will reset at 1pm (Etc/GMT+5).", "2026-12-30T13:00-05:00"),
        ("Access resets at 10:57 PM GMT-3.", "2026-12-30T22:57-03:00"),
        ("resets at 9:00 AM PST", "2026-12-30T09:00-08:00"),
        ("resets Mon 12:00am", "2027-01-04T00:00+01:00"),
        ("resets on Wednesday at 09:00", "2027-01-06T09:00+01:00"),
        ("resets tomorrow at noon", "2026-12-31T12:00+01:00"),
        ("resets at midnight UTC", "2026-12-31T00:00Z"),
        ("will reset at 2026-12-31T08:00:00Z", "2026-12-31T08:00Z"),
        ("Your limit will reset at 2026-12-31 08:00:05", "2026-12-31T08:00:05+01:00"),
        ("resets on 1/15/2027", "2027-01-15T00:00+01:00"),
        ("usage limit reached|1798700400", "2026-12-31T07:00Z"),
        ('{"resets_at": 1798700400}', "2026-12-31T07:00Z"),
        ("try again in 2 days 3 hours 5 minutes.", "2027-01-01T17:05+01:00"),
        ("Your quota will reset after 8h44m7s.", "2026-12-30T22:44:07+01:00"),
        ("Try again in ~90 min.", "2026-12-30T15:30+01:00"),
        ("Resets in an hour and 5 seconds", "2026-12-30T15:00:05+01:00"),
        ("Try again at 2:00 PM.", None),  # any moment now, and not tomorrow
        ("Try again later.", None),
        ("resets at 99:99", None),
        ("resets on Jan 1, 2031", None),
    ],
)
def test_reset_times(in_berlin, words, expected):
    assert reset_time(words, NOW) == (expected and datetime.fromisoformat(expected).timestamp())


@given(
    st.lists(st.sampled_from(["resets", "at", "in", "Feb", "31", "0", "25:00", "pm", "GMT+99", "(A/B)", "9999", "h"]))
)
def test_any_words_give_a_time_to_come_or_none(words):
    found = reset_time("resets " + " ".join(words), NOW)
    assert found is None or found > NOW


@pytest.mark.parametrize(
    ("said", "kind", "fatal"),
    [
        ("You’ve hit your usage limit. Visit the site to purchase more credits or try again later.", UsageLimit, False),
        ("You have hit your ChatGPT usage limit (plus plan). Try again in ~40 min.", UsageLimit, False),
        ("429 You have exhausted your capacity on this model. Your quota will reset after 8h4m.", UsageLimit, False),
        ("429 Rate limit reached. Please try again in 3h.", UsageLimit, False),
        ("429 Rate limit reached. Please try again in 20s.", Outage, False),
        ("You exceeded your current quota, please check your plan and billing details. Retry in 34s.", Outage, False),
        ("Quota exceeded. Check your plan and billing details.", AgentError, True),
        ("Your workspace is out of credits. Add credits to continue.", AgentError, True),
        ("To use Codex with your ChatGPT plan, upgrade to Plus.", AgentError, True),
        ("Your access token could not be refreshed. Please log out and sign in again.", AgentError, True),
        ("400 The 'gpt-5.4' model is not supported when using Codex with a ChatGPT account.", AgentError, True),
        ("unexpected status 503 Service Unavailable", Outage, False),
        ("Authentication refresh timed out. Retry in a moment; re-authenticate if it keeps failing.", Outage, False),
        ("It returned a billing error — check your account for subscription or usage limits.", UsageLimit, False),
        ("Selected model is at capacity.", Outage, False),
        ("400 Invalid prompt: it was flagged as potentially violating our usage policy.", Refused, False),
        ('{"error": {"type": "invalid_request_error", "message": "Bad image."}}', Refused, False),
        ("429 Request too large for gpt-5.6: the limit is 30000 tokens per min.", ConversationTooLong, False),
        ("It read 401 files and crashed.", AgentError, False),
    ],
)
def test_what_an_error_means(said, kind, fatal):
    error = failure("Agent", said)
    assert (type(error), error.fatal) == (kind, fatal)
    assert said.rstrip(".") in str(error)


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ("Usage limit reached for this plan. It resets at 3am.", UsageLimit),
        ("Claude AI usage limit reached|1798700400", UsageLimit),
        ("5-hour limit reached ∙ resets 3am", UsageLimit),
        ("You've hit your session limit · resets 5:40pm (Europe/Berlin)\n/login to switch accounts.", UsageLimit),
        ("You're out of extra usage · resets 4pm", UsageLimit),
        ("⚡ You have reached your daily gemini-2.5-pro quota limit.", UsageLimit),
        ("Reading the files.\n" * 100 + "ERROR: You've hit your usage limit. Try again later.", UsageLimit),
        ("Your weekly quota is exhausted.", UsageLimit),
        ("API Error: 529 Overloaded", Outage),
        ("Rate limit exceeded. Try again soon.", Outage),
        ("Invalid API key · Please run /login", AgentError),
        ("The banner now says: Usage limit reached.", None),
        ("Usage limit reached is now the banner's text.", None),
        ('"Usage limit reached." is shown at the top.', None),
        ("Added usage limit reached.", None),
        ("It prints:\n\n    Usage limit reached.\n\nNext I add the tests.", None),
        ("It prints:\n```\nUsage limit reached.\n```", None),
        ("I handled these:\n- Rate limit exceeded: we retry.\n- Timeouts: we give up.", None),
        ("Usage limit reached.\nDONE", None),
        ("BLOCKED: GitHub says that you have hit your API limit.", None),
        ("", None),
    ],
)
def test_a_notice_is_told_from_a_reply_about_one(reply, kind):
    error = failure_in_reply("Agent", reply)
    assert (error and type(error)) == kind
