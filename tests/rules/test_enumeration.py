import pytest

from ssagrad.rules.catalogue import COMPLETE, public_members, render, verdict


@pytest.mark.parametrize("title", COMPLETE)
def test_every_public_name_is_classified(title):
    members = public_members(title)
    assert len(members) > 10
    assert [name for name, member in members.items() if verdict(member) is None] == []


def test_the_catalogue_lists_each_kind_of_name():
    differentiable, constant, refused = render().split("## numpy\n")[1].split("\n\n")[:3]
    assert "`cumprod`" in differentiable and "`argsort`" in constant
    assert "because it works on raw memory." in refused
