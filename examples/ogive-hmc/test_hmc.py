import ogive


def test_hmc_is_right():
    ogive.assert_conforms("hmc")
