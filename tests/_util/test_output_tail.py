import os

from svmbench._util.output_tail import MAX_TAIL_BYTES, OutputTail


def test_only_the_end_is_kept_and_a_truncated_word_is_dropped():
    with OutputTail() as output:
        for index in range(300_000):
            os.write(output.write_fd, b"line%d\n" % index)
    text = output.get_text()
    assert text.startswith("…\nline") and text.endswith("line299998\nline299999\n")
    assert MAX_TAIL_BYTES - 20 < len(text) <= MAX_TAIL_BYTES + 1
    assert output.get_text(15) == "…\nline299999\n"


def test_a_writer_that_outlives_the_block_neither_delays_it_nor_fails():
    with OutputTail() as output:
        inherited_fd = os.dup(output.write_fd)
        os.write(inherited_fd, b"early")
    with os.fdopen(inherited_fd, "wb") as background:
        background.write(b"late" * MAX_TAIL_BYTES)
    assert output.get_text() == "early"
