from tests.review.serving import shows


def test_the_overview_follows_a_threshold(api):
    api.post("tags/add", names=["red"])
    drawn = [found["card"] for found in api.post("browse", by="random", n=50)]
    api.save({card["id"]: {"red": shows(card["path"], "red")} for card in drawn}, occasion="random")
    api.settle()
    assert api.get("overview")["tags"][0]["advice"] == "Good"
    api.post("tags/threshold", tag="red", threshold=1)
    overview = api.get("overview")
    assert (overview["tags"][0]["recall"]["value"], overview["estimate"]["value"]) == (0, 0)
    assert overview["tags"][0]["advice"] == "Misses many"
