import pytest

from fewtag.core.sites import site_of


@pytest.mark.parametrize(
    ("folder", "site"),
    [
        ("north/DCIM/100MEDIA", "north"),
        ("2024/north/dcim/101_0506", "2024/north"),
        ("north/102RECNX", "north"),
        ("north/DCIM", "north"),
        ("DCIM/100EK113", ""),
        ("plots/101NORTH", "plots/101NORTH"),
        ("north/20240506", "north/20240506"),
        ("DCIM/north", "DCIM/north"),
    ],
)
def test_a_cameras_own_folders_are_one_site(folder, site):
    assert site_of(f"{folder}/a.jpg") == site
