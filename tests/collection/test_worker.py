from fewtag.images import limits
from fewtag.index.worker import Worker
from tests.collection import fake_encoders as fake
from tests.support import make_photos, name_of


def test_a_decoder_that_never_ends_is_stopped_and_a_slow_encoder_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DECODING_SECONDS", 3)
    photos = make_photos(tmp_path, 3)
    worker = Worker(fake.job_for(photos, fake.StallingDecoder(name_of(1), seconds=3.5)))
    try:
        results = {result.path: result for result in worker.process(fake.tasks_in(photos))}
    finally:
        worker.close()
    assert [len(results[name_of(number)].encoded) for number in range(3)] == [1, 0, 1]
    assert results[name_of(1)].problem == "too slow to decode: stopped after 3 seconds"
