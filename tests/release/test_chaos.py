from tests.support.sandbox.chaos import run_chaos


def test_every_accepted_request_takes_effect_once_through_one_of_each_fault(installation):
    outcome = run_chaos(installation, seed=1, rounds=1)

    assert outcome.breaches == []
    assert outcome.requests >= 4
    assert outcome.claims >= 1
    assert outcome.rollouts >= 1
