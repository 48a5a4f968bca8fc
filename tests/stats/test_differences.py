import math
from random import Random

import numpy as np
import pytest
from scipy import optimize, stats

from analytics.stats.differences import Crowd, clustered, difference
from analytics.stats.sequences import asymptotic_multiplier, bernoulli_sequence


def test_a_sequence_without_a_sample_rules_out_nothing():
    assert bernoulli_sequence(0, 0) == (0, 1)


@pytest.mark.parametrize("sample", [30, 1000, 10**6])
def test_the_multiplier_is_where_a_gaussian_mixture_is_20_times_likelier(sample):
    prior = (2 * math.log(20) + math.log(2 * math.log(20) + 1)) / 1000
    mixture = stats.norm(scale=math.sqrt(1 + sample * prior))
    edge = optimize.brentq(lambda z: mixture.logpdf(z) - stats.norm.logpdf(z) - math.log(20), 0, 50)
    assert asymptotic_multiplier(sample) == pytest.approx(edge)


def test_the_paired_difference_is_mantel_haenszels():
    # The tolbutamide trial by age, as in Rothman's Epidemiology: 0.035 adjusted, and 0.045 crude.
    drug, placebo = {"young": (8, 106), "old": (22, 98)}, {"young": (5, 120), "old": (16, 85)}
    found = difference(drug, placebo)
    assert (found.method, found.testers, round(found.value, 3)) == ("paired", 2, 0.035)
    # Greenland and Robins' variance, which the added hits and misses widen a little.
    cells = [(*drug[age], *placebo[age]) for age in drug]
    spread = sum(
        (x1 * (n1 - x1) * n0**3 + x0 * (n0 - x0) * n1**3) / (n1 * n0 * (n1 + n0) ** 2)
        for x1, n1, x0, n0 in cells
    )
    reference = spread / sum(n1 * n0 / (n1 + n0) for _, n1, _, n0 in cells) ** 2
    assert 1 < found.variance / reference < 1.1


def test_arms_are_pooled_where_under_half_of_the_sample_is_from_testers_in_both():
    baseline = {"ada": (10, 96)}
    assert difference({"ada": (9, 48), "bob": (9, 48)}, baseline).testers == 1
    found = difference({"ada": (9, 47), "bob": (9, 49)}, baseline)
    assert (found.method, found.testers) == ("pooled", 0)
    assert found.value == pytest.approx(8 / 96)
    assert found.variance == pytest.approx((0.2 * 0.8 + 0.12 * 0.88) / 96)


def crowd(arm):
    tallies = np.array([arm.get(tester, (0, 0)) for tester in range(max(arm) + 1)], float)
    return Crowd(*tallies.T)


def test_with_many_testers_the_variance_is_what_leaving_each_out_shows():
    random = Random(1)

    def arm(testers):
        sizes = {n: random.randint(5, 80) for n in testers}
        return {name: (round(of * random.random() ** 3), of) for name, of in sizes.items()}

    def value(without):
        rates = [
            sum(x for name, (x, _) in each.items() if name != without)
            / sum(n for name, (_, n) in each.items() if name != without)
            for each in (own, other)
        ]
        return rates[0] - rates[1]

    own, other = arm(range(30)), arm(range(20, 45))
    found = clustered(crowd(own), crowd(other))
    assert (found.method, found.testers) == ("clustered", 0)
    assert found.variance == pytest.approx(sum((value(t) - value(None)) ** 2 for t in own | other))


def test_no_hits_is_not_certainty():
    for testers in (1, 5, 40):
        arm = dict.fromkeys(range(testers), (0, 3))
        assert clustered(crowd(arm), crowd(arm)).ends[1] > 0.01
        assert difference(arm, arm).ends[1] > 0.01
    assert difference({}, {"ada": (1, 2)}) is None
