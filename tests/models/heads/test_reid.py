import math

import pytest
import torch

from mmuav.models.heads.reid import IdentityClassifierHead


def head_for(identities=None):
    head = IdentityClassifierHead(4, 8, 3)
    if identities is not None:
        head.set_identity_count(identities)
    return head


def test_loss_is_the_cross_entropy_of_the_boxes_that_have_an_identity():
    head = head_for(3)
    torch.nn.init.zeros_(head.classifier.weight)
    head.classifier.bias.data = torch.tensor([1.0, 2, 5]).log()
    loss = head.loss(torch.randn(3, 4), torch.tensor([2, -1, 0]))
    assert loss.item() == pytest.approx(-(math.log(5 / 8) + math.log(1 / 8)) / 2)


@pytest.mark.parametrize("identities", [None, 5, 7])
def test_a_saved_classifier_is_used_only_where_it_fits(identities):
    trained, head = head_for(5), head_for(identities)
    head.load_state_dict(trained.state_dict(), strict=True)
    features = torch.randn(2, 4)
    assert torch.equal(head(features), trained(features))
    if identities is not None:
        assert head.classifier.out_features == identities
        assert torch.equal(head.classifier.weight, trained.classifier.weight) == (identities == 5)
