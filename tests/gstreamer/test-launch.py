# SPDX-License-Identifier: MIT
"""The elements as users run them: in gst-launch-1.0, beside interop-pipe."""

import array
import itertools
import json
import signal
import time
import unittest

import gstreamer
import programs

FORMATS = "UYVY YUY2 v210 NV12 P010_10LE RGB BGRA I420 Y42B I422_10LE RGBA BGR GRAY8 GRAY16_LE"
SMALL = "video/x-raw,format=UYVY,width=96,height=32,framerate=50/1"
SMALL_BYTES = 96 * 32 * 2


def card(name, more=""):
    return f'location=device:sim:{name} options="sim.cards={name} {more}"'


class Pictures(gstreamer.TestCase):
    def test_each_format_crosses_a_share_with_its_times(self):
        names = FORMATS.split()
        publisher = self.start(
            " ".join(
                f"videotestsrc pattern=ball num-buffers=5 ! video/x-raw,format={name},width=96,"
                f"height=32,framerate=30000/1001 ! tee name=t{name} ! queue ! "
                f"filesink location=sent-{name} t{name}. ! queue ! interopsink name=to{name} "
                f"location=share:{name} options=subscribers=1"
                for name in names
            )
        )
        subscriber = self.launch(
            " ".join(
                f"interopsrc name=from{name} location=share:{name} is-live=false ! "
                f"video/x-raw,format={name},framerate=30000/1001 ! tee name=t{name} ! "
                f"queue ! filesink location=got-{name} t{name}. ! queue ! "
                f"fakesink silent={name != 'v210'}"
                for name in names
            )
        )
        publisher.wait()
        self.assertEqual(subscriber.times(), [i * 1001 * 10**9 // 30000 for i in range(5)])
        for name in names:
            self.assert_same_files(f"sent-{name}", f"got-{name}")

    def test_each_format_with_odd_rows_is_the_pipes_both_ways(self):
        # The pipe's rows are unpadded. GStreamer pads them, and rawvideoparse expects that.
        for name in FORMATS.split():
            with self.subTest(name):
                mode = f"70x6p50:{name}"
                caps = f"video/x-raw,format={name},width=70,height=6,framerate=50/1"
                self.start_pipe(f"--format={mode} --frames=2 testcard file:pipe").wait()
                self.launch(f"interopsrc location=file:pipe ! {caps} ! filesink location=padded")
                self.launch(
                    "filesrc location=padded ! rawvideoparse width=70 height=6 "
                    f"format={name.lower().replace('_', '-')} ! "
                    "interopsink sync=false location=file:back"
                )
                self.assert_same_files("pipe", "back")

    def test_a_stride_applies_to_the_caps(self):
        draw = "videotestsrc num-buffers=3 ! video/x-raw,format=NV12,width=72,height=32"
        publisher = self.start(
            f'{draw} ! interopsink location=share:cam options="stride=128 subscribers=1"'
        )
        subscriber = self.launch(
            f"interopsrc location=share:cam ! filesink location=got {draw} ! filesink location=sent"
        )
        self.assert_same_files("sent", "got")
        self.assertEqual(publisher.wait().stats()["copies"], 0)
        self.assertIn("strides", subscriber.stats("interopsrc0")["copy-reason"])

    def test_upstream_draws_into_the_sinks_frames(self):
        done = self.launch(
            "videotestsrc num-buffers=30 ! video/x-raw,format=I420,width=70,height=32 ! "
            "videoconvert ! video/x-raw,format=NV12 ! queue ! "
            "interopsink sync=false location=share:cam"
        )
        self.assertEqual((done.stats()["frames"], done.stats()["copies"]), (30, 0))

    def test_frames_pass_from_source_to_sink_in_place(self):
        for source, sink in [
            ("location=pattern", "location=share:cam"),
            ("location=pattern memory=sim:gpu options=sim.cards=honest", "location=verify"),
            (card("honest") + " memory=sim:gpu", "location=share:cam"),
            (card("honest") + " memory=sim:gpu", "location=device:sim:honest"),
        ]:
            with self.subTest(source=source, sink=sink):
                stats = self.launch(
                    f"interopsrc {source} num-buffers=20 ! {SMALL} ! queue ! "
                    f"interopsink sync=false {sink}"
                ).stats()
                self.assertEqual((stats["frames"], stats["copies"], stats["corrupt"]), (20, 0, 0))

    def test_a_relay_between_shares_copies_nothing(self):
        # GStreamer spells these colours of RGB in another way.
        draw = "videotestsrc num-buffers=30 ! video/x-raw,format=RGBA,colorimetry=bt709"
        sink = "interopsink sync=false options=subscribers=1"
        publisher = self.start(f"{draw} ! {sink} location=share:cam")
        relay = self.start(f"interopsrc location=share:cam ! queue ! {sink} location=share:out")
        self.launch(
            f"interopsrc location=share:out ! filesink location=got {draw} ! filesink location=sent"
        )
        self.assert_same_files("sent", "got")
        for stats in publisher.wait().stats(), relay.wait().stats():
            self.assertEqual(stats["copies"], 0, stats)

    def test_a_gpus_frames_come_and_go_as_system_memory(self):
        gpu = 'memory=sim:gpu location=share:cam options="sim.cards=honest {}"'
        draw = f"videotestsrc pattern=ball num-buffers=12 ! {SMALL}"
        publisher = self.start(f"{draw} ! interopsink sync=false {gpu.format('subscribers=1')}")
        subscriber = self.launch(
            f"interopsrc {gpu.format('')} ! filesink buffer-mode=unbuffered location=got"
        )
        self.launch(f"{draw} ! filesink location=sent")
        self.assert_same_files("sent", "got")
        self.assertEqual(publisher.wait().stats()["copies"], 12)
        self.assertEqual(subscriber.stats("interopsrc0")["copies"], 12)

    def test_caps_choose_what_a_source_can_choose(self):
        done = self.launch("interopsrc location=testcard num-buffers=1 ! " + SMALL + " ! fakesink")
        self.assertIn("width=(int)96", done.text)
        done = self.launch(
            "interopsrc location=testcard num-buffers=1 ! video/x-raw,format=GRAY8,height=[2,16] ! "
            "fakesink"
        )
        self.assertRegex(done.text, r"GRAY8.*height=\(int\)16")
        self.launch(
            'videotestsrc num-buffers=1 ! interopsink location=file:out options="format=8x2:rgba"'
        )
        self.assertEqual(len(self.read("out")), 64)

    def test_repeated_frames_get_numbers_of_their_own(self):
        reader = self.start_pipe("--frame-log=log share:cam null")
        self.launch(
            f"interopsrc location=pattern is-live=false num-buffers=5 ! {SMALL} ! videorate ! "
            "video/x-raw,framerate=100/1 ! interopsink location=share:cam options=subscribers=1"
        )
        reader.wait()
        numbers = [json.loads(line)["sequence"] for line in self.read("log").splitlines()]
        self.assertEqual(numbers, list(range(max(len(numbers), 9))))


class Cards(gstreamer.TestCase):
    def test_a_relay_keeps_sound_timecode_packets_and_evidence(self):
        for between in ("queue", "videoconvert ! video/x-raw,format=YUY2"):
            with self.subTest(between):
                reader = self.start_pipe("--frame-log=log share:cam null")
                self.launch(
                    f"interopsrc {card('sdi', 'check=full')} num-buffers=5 ! {SMALL} ! {between} ! "
                    "interopsink location=share:cam options=subscribers=1"
                )
                reader.wait()
                frames = [json.loads(line) for line in self.read("log").splitlines()]
                self.assertEqual(len(frames), 5)
                for frame in frames:
                    self.assertEqual((frame["audio_samples"], frame["ancillary_packets"]), (960, 1))
                    self.assertRegex(frame["timecode"], r"^\d\d:00:\d\d:\d\d$")
                    self.assertEqual(frame["evidence"] == "checksum", between == "queue")

    def test_sound_crosses_a_share_sample_for_sample(self):
        sound = (
            "audiotestsrc wave=saw num-buffers=10 samplesperbuffer=960 ! "
            "audio/x-raw,format=S32LE,rate=48000,channels=8,channel-mask=(bitmask)0"
        )
        publisher = self.start(
            f"videotestsrc num-buffers=10 ! {SMALL} ! interopmux name=mux ! "
            f"interopsink location=share:cam options=subscribers=1 {sound} ! mux.audio"
        )
        self.launch(
            "interopsrc location=share:cam ! interopdemux name=demux demux.video ! queue ! "
            f"fakesink demux.audio ! queue ! filesink location=got {sound} ! filesink location=sent"
        )
        self.assertEqual(publisher.wait().stats()["copies"], 0)
        self.assert_same_files("sent", "got")
        self.assertGreater(len(set(array.array("i", self.read("got")))), 100)

    def test_a_card_on_air_plays_every_picture_in_order(self):
        draw = f"videotestsrc pattern=ball num-buffers=10 ! {SMALL}"
        done = self.launch(
            f"{draw} ! interopsink {card('sdi', 'sim.sink=played')} {draw} ! filesink location=sent"
        )
        self.assertEqual(done.stats()["copies"], 0)
        sent, played = (
            [data[at : at + SMALL_BYTES] for at in range(0, len(data), SMALL_BYTES)]
            for data in (self.read("sent"), self.read("played"))
        )
        # On a busy machine the card repeats some.
        self.assertTrue([frame for frame, _ in itertools.groupby(played)] == sent)

    def test_what_happens_to_a_card_is_a_message(self):
        fast = "format=96x32p500:uyvy"
        for name, memory, kinds in [
            ("late-drop", "sim:gpu", {"demoted"}),
            ("dropout", "host", {"signal-lost", "signal-back"}),
            ("mode-change", "host", {"mode-changed"}),
        ]:
            with self.subTest(name):
                done = self.launch(
                    f"interopsrc {card(name, fast)} memory={memory} num-buffers=130 ! fakesink"
                )
                notices = done.messages("interop-notice")
                self.assertLessEqual(kinds, {notice["kind"] for notice in notices})
                self.assertEqual("width=(int)1280" in done.text, name == "mode-change")
                self.assertEqual("(warning)" in done.text, name != "mode-change")


class Failures(gstreamer.TestCase):
    def await_text(self, pipeline, text):
        deadline = time.monotonic() + programs.DEADLINE_SECONDS
        while text not in pipeline.text:
            self.assertLess(time.monotonic(), deadline, pipeline.text)
            time.sleep(0.02)

    def pair(self):
        publisher = self.start(f"videotestsrc ! {SMALL} ! interopsink location=share:cam")
        subscriber = self.start("interopsrc location=share:cam ! fakesink silent=false")
        self.await_text(subscriber, "chain")
        return publisher, subscriber

    def test_a_killed_publisher_is_an_error(self):
        publisher, subscriber = self.pair()
        publisher.process.kill()
        self.assertRegex(subscriber.wait(succeeds=False).text, r"ERROR.*publisher")

    def test_a_publisher_outlives_a_killed_subscriber(self):
        publisher, subscriber = self.pair()
        subscriber.process.kill()
        self.launch("interopsrc location=share:cam num-buffers=20 ! fakesink")
        publisher.process.send_signal(signal.SIGINT)
        publisher.wait()

    def test_a_sources_failure_reaches_the_sinks_subscribers(self):
        publisher = self.start(f"videotestsrc ! {SMALL} ! interopsink location=share:cam")
        relay = self.start("interopsrc location=share:cam ! queue ! interopsink location=share:out")
        last = self.start("interopsrc location=share:out ! fakesink silent=false")
        self.await_text(last, "chain")
        publisher.process.kill()
        relay.wait(succeeds=False)
        self.assertRegex(last.wait(succeeds=False).text, r"ERROR.*cam")

    def test_bad_input_names_its_cause(self):
        (self.directory / "cut").write_bytes(bytes(SMALL_BYTES + 10))
        self.start(f"videotestsrc ! {SMALL} ! interopsink location=share:cam")
        for description, cause in [
            ("interopsrc ! fakesink", "location is not set"),
            ("interopsrc location=cam ! fakesink", "share:NAME"),
            ("videotestsrc ! interopsink location=testcard", "testcard"),
            ("interopsrc location=pattern options=speed=1 ! fakesink", "no setting 'speed'"),
            ('interopsrc location=pattern options="\'" ! fakesink', "options: "),
            ("interopsrc location=pattern options=format=9:uyvy ! fakesink", "format"),
            ("interopsrc location=pattern memory=moon ! fakesink", "moon"),
            (f"interopsrc {card('nonesuch')} ! fakesink", "nonesuch"),
            ("interopsrc location=share:none timeout=50 ! fakesink", "none"),
            (f"interopsrc location=file:cut ! {SMALL} ! fakesink", "cut"),
            (f"videotestsrc ! {SMALL} ! interopsink location=file:no/such", "no/such"),
            (f"videotestsrc ! {SMALL} ! interopsink location=file:/dev/full", "No space left"),
            ("interopsrc location=share:cam ! video/x-raw,format=NV12 ! fakesink", "96x32p50:uyvy"),
            (
                "interopsrc location=pattern options=format=8x8:v210 ! video/x-raw,format=RGB ! "
                "fakesink",
                "gives 8x8:v210",
            ),
            ("fakesrc sizetype=fixed ! interopsink location=null", "no caps"),
        ]:
            with self.subTest(description):
                text = self.launch(description, succeeds=False).text
                self.assertIn(
                    cause, next(it for it in text.splitlines() if it.startswith("ERROR: from"))
                )

    def test_the_monitor_lists_proved_cards_and_live_shares(self):
        self.pair()
        self.environment["GST_INTEROP_OPTIONS"] = "sim.cards=honest,sdi"
        self.environment["INTEROP_PLUGIN_PATH"] = str(programs.plugin_dir() / "sim.so")
        text = gstreamer.Pipeline(self, ["gst-device-monitor-1.0", "Video"]).wait().text
        self.assertIn("interopsrc location=device:sim:honest options=", text)
        self.assertIn("interopsink location=device:sim:honest options=", text)
        # Its output is on air, so nobody has proved it.
        self.assertNotIn("interopsink location=device:sim:sdi", text)
        self.assertRegex(text, r"format=UYVY, width=96, height=32, framerate=50/1")
        self.assertIn("interopsrc location=share:cam", text)


if __name__ == "__main__":
    gstreamer.set_up()
    unittest.main()
