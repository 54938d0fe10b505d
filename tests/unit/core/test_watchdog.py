from planeyard_core.monitoring import Watchdog


def test_a_process_is_unwell_only_while_a_step_is_overdue():
    patient, strict = Watchdog(3600), Watchdog(0)

    with patient.step(), strict.step():
        assert (patient.is_healthy(), strict.is_healthy()) == (True, False)

    assert strict.is_healthy()
