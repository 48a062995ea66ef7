"""Every threshold of the core, with its reason.

Changes are differences of level, so 0.02 is two per cent of a reading. On a noisy channel they count for less (see
`detector.Metric`). "Measured" means on the public recordings that docs/method.md lists.
"""

# Frames
FRAME_SECONDS = 1.9
"""Faster readings are averaged. No gas sensor changes much within two seconds; the shortfall allows for jitter."""
MOST_READINGS = 4000
"""More than this in one frame is beyond any sensor's rate, and means that the clock stands still."""
LARGEST_READING = 1e18
"""Anything larger is a fault, and counts as missing."""
FILLED_READINGS = 3
"""A channel keeps its last value over this many missing ones: a garbled line or two, but not a dead channel."""
BREAK_SECONDS, BREAK_GAPS = 60.0, 20
"""A gap that is longer than both a minute and twenty of the longest recent gaps is a break in the stream."""
SLEEP_GAPS, SLEEP_INTERVAL, LONGEST_BURST = 2.5, 3.0, 12
"""A duty cycle's sleep is at least three intervals long, where a lost reading makes two. A heater cycle takes over
three seconds, and Bosch's longest burst has six scans."""
FROZEN_FRAMES = 120
"""Without the least change on any channel. Measured: a working sensor never came near."""

# Motion
LEAST_CHANGE = 0.02
"""The smallest change within `SHORT_LAG` that is a movement. Measured: a tenth of jasmine passes, room air does not."""
DRIFT_SECONDS, LONGEST_DRIFT = 3.5, 180.0
"""Between frames that are further apart the air drifts more, so the least change grows as a random walk does."""
SLOW_CHANGE = 2.0
"""Times the least change, within `LONG_LAG`: the onset of a smell that arrives over minutes, as on a BME688."""
FIRST_CHANGE = 0.04
"""The least change in the frames before the noise is known."""
SHORT_LAG, LONG_LAG = 2, 10
"""Frames over which the present speed is measured, and the pace before it."""
NOISE_FRAMES, NOISE_UPDATE, NOISE_SPAN = 64, 16, 6
"""Noise is the way that a channel goes to and fro within six frames, which an arrival or a purge does not add to. It
is taken from the last 64 frames, and anew every 16 to save time."""
NOISE_OUTLIERS, NOISE_FACTOR = 8, 1.2
"""The spans that hold one exposure's peak are left out. The largest of the rest, times this, is about six sigma."""
SINGLE_CHANNEL_FACTOR = 20.0
"""Two channels must move, or one this much further. Measured: a channel of a few counts jumps by 40 % for no reason."""
ACCELERATION = 0.5
"""An onset departs from the pace before it by this share of that pace. A creep that goes on is no onset. A guess."""
ONSET_SHARE = 0.04
"""Within an exposure an onset is at least this share of the response. Measured: a valve's kick on wine is less."""
SLOWED, LONGEST_WAIT = 0.45, 15
"""A signal has settled at this share of its recent top speed, or after so many frames (the first paper waits 30 s)."""
HOMEWARD = 0.7
"""The share of a movement, summed over channels, that must lead towards clean air. Measured: purges have over 0.9."""
PURGE, PURGE_SHARE = 0.18, 0.25
"""A fall within `LONG_LAG` is a purge at this size, or at this share of a weak response. Measured: a standing smell
on a BME688 wanders by less."""

# The air before an onset
LEAD_IN = 4
"""Steady frames before an onset that make them a reference. With fewer, the stream began in mid-movement."""
NEAR_REFERENCE = 0.05
"""Any nearer is no exposure. Measured: the weakest samples of the twin boards lie just beyond."""
LEAST_RESPONSE = 0.1
"""A smaller change of level may be the air's own, so it does not mark where a sample came."""
LEAST_DAMP_RESPONSE, DAMP_SWING = 0.25, 8.0
"""The same where the humidity swings by so many points, as with a fridge's compressor and door. From the simulator."""
MIXED = 0.25
"""A further movement by this share of the response is another smell, whose own arrival was not seen. A guess."""
RECOVERED = 0.3
"""The share of its peak at which an exposure is over. Metal oxides take far longer for the rest than users wait."""
REFERENCE_HOLD, REFERENCE_LIFE = 256, 1024
"""Frames for which a reference outlasts further onsets, and for which it serves at all before drift spoils it."""

# Clean air
NEAR, FAR = 0.15, 0.2
"""Air becomes clean within NEAR of the baseline and stops being so beyond FAR. Days differ by about that much."""
BASELINE_MEMORY = 2 * 86400.0
"""Seconds over which the baseline follows drift. Food rots faster than that."""

# Features. Stored models rely on these.
LEVEL_READINGS = 32
"""Over which `level`, `slope` and `roughness` are averaged once the signal is steady."""
TREND_FRAMES = (3, 10, 30)
"""Time constants. The short ones tell a purge from a weak smell."""
COLD_TREND = 0.25
"""In a stream's first frames a trend is scaled up to what it will be, but at most fourfold, as noise is too."""
LONG_TREND_SECONDS = (7200.0, 28800.0)
"""Time constants. Meat spoils over such hours."""
AGEING_STEP = 0.02
"""The long trends are held until the two-hour average has moved by this, so that time alone never changes them."""
AGED, NEW_SMELL = 0.2, 0.3
"""The long trends tell something once the smell has changed by AGED. They start again at a step as large as NEW_SMELL,
so that a food which was put in is not taken for one which has aged."""

# Verdicts
FIRST_FRAMES, FIRST_SECONDS = 3, 11.0
"""Before a stream's first steady phase. The median filter hides two frames, and a weak scent takes ten seconds."""
STRIDE_FRAMES, STRIDE_SECONDS = 8, (30.0, 300.0)
"""A quiet signal is classified every so many frames, kept within these seconds. A moving one is at every frame."""
CALM = 0.75
"""Live readings within this share of the least change wait for the next due frame. One beyond it is judged at once."""
SMOOTHING_SHARE, LONGEST_SMOOTHING, MOVING_SMOOTHING = 0.25, 48.0, 2.0
"""Votes are averaged over a quarter of the frames since the last movement: at most 48, or 2 while it creeps on."""
SMOOTHING_SECONDS = 600.0
"""And over at most this long. Measured: more only makes a change of freshness late."""
DRIFT_ALLOWANCE = 1.0
"""The most that unfamiliar clean air widens a radius, as a novelty score: two thirds. Measured on the twin boards."""
LONG_FRAME = 20.0
"""Seconds. With frames further apart one guess is enough: the median has waited for two."""
SILENT_FRAMES = 15
"""A signal that still creeps may yet come within a smell's radius. For so long the nose says nothing."""

# Air changed
USUAL_AIR_MEMORY = 1800.0
"""Seconds over which the air becomes the usual air."""
SUDDEN_CHANGE, GRADUAL_CHANGE, CHANGE_OVER = 0.1, 0.5, 0.07
"""Differences that raise the signal after an onset and without one, and that lower it again."""
SWINGS = 3.0
"""On top of that, a change must exceed this many times the air's usual swing, such as a compressor's."""

# Odour. Changes are the root mean square over all channels.
ODOUR_SAMPLE, ODOUR_STEP, ODOUR_MEDIANS = 55.0, 570.0, 7
"""A frame a minute, their median every ten, and the median of seven of those, which no door or compressor moves."""
NOTICEABLE = 0.05
"""A change of strength that is reported. A compressor makes about that much."""
FASTEST_CREEP = 0.3 / 3600
"""A second. Anything faster is a step. Measured: beef at room temperature reaches two thirds of it."""
ODOUR_RISING, ODOUR_GONE, RISING_SECONDS = 0.25, 0.15, 7200.0
"""The build-up that raises the alarm once it has stood for so long, and that lowers it again."""
TAKEN_OUT = 2.0
"""A step back takes so many times its size, as a share, off the build-up: food that is eaten takes its ageing along.
Chosen on the simulator."""
HABIT_SECONDS, CLEANER_SECONDS = 2 * 86400.0, 3 * 3600.0
"""Over which a step becomes usual, and air that is known to be cleaner, as on a chip that is burning in."""
DRIFT_MEMORY = 20 * 86400.0
"""Over which a build-up becomes usual while there is no alarm. That forgives a drift of one per cent a day."""
