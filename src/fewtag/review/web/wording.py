"""Messages from the layers below name flags. Where the page has a control, it is named instead."""

import re

_CONTROLS = {
    "fewtag suggest --random": "“Label at random”",
    "--timezone": "“Time zone” in Download",
    "--gap": "“Seconds between events”",
    "--embed": "“Write into the images themselves”",
    "--under": "“File guesses under”",
    "--single-label": "“One tag for each image” in the overview",
    "--no-single-label": "“Allow several tags” in the overview",
}
_FLAG = re.compile(r"fewtag suggest --random|(?<= )--[a-z-]+")


def in_page_words(message: str) -> str:
    return _FLAG.sub(lambda flag: _CONTROLS.get(flag[0], flag[0]), message)
