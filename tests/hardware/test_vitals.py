import pytest

from facegate.hardware import vitals
from tests.support.waiting import wait_until

# The layout of `vcgencmd pmic_read_adc`: every current and then every voltage, in another order.
RAILS = """\
   3V3_SYS_A current(1)=0.50000000A
   1V8_SYS_A current(2)=0.10000000A
  VDD_CORE_A current(7)=2.00000000A
   1V8_SYS_V volt(10)=1.80000000V
   3V3_SYS_V volt(9)=3.30000000V
  VDD_CORE_V volt(15)=0.80000000V
     EXT5V_V volt(24)=5.10000000V
"""


@pytest.fixture
def hwmon(tmp_path):
    def add(number, name, **files):
        (folder := tmp_path / f"sys/class/hwmon/hwmon{number}").mkdir(parents=True)
        for file, value in {"name": name, **files}.items():
            (folder / file).write_text(f"{value}\n")

    return add


def firmware(root, answer):
    (command := root / "usr/bin/vcgencmd").parent.mkdir(parents=True)
    command.write_text(f"#!/bin/sh\n[ $1 = pmic_read_adc ] && echo '{answer}'\n")
    command.chmod(0o755)


def test_a_pi_5_sums_the_rails_that_have_a_current(tmp_path, hwmon):
    hwmon(0, "rpi_volt", in0_lcrit_alarm=0)
    hwmon(1, "ina219", power1_input=0)  # Nothing is wired through it.
    firmware(tmp_path, RAILS)
    assert vitals.power_sensor(tmp_path).watts() == pytest.approx(1.65 + 0.18 + 1.6)


def test_a_sensor_in_the_supply_comes_first_and_gives_microwatts(tmp_path, hwmon):
    firmware(tmp_path, RAILS)
    hwmon(0, "power_meter", power1_average=9_000_000, power1_average_interval=1000)
    assert vitals.power_sensor(tmp_path).watts() == 9
    hwmon(1, "ina226", power1_crit=20_000_000, power1_input=2_740_000)
    sensor = vitals.power_sensor(tmp_path)
    assert (sensor.name, sensor.watts()) == ("ina226 power1_input", 2.74)


def test_an_older_pi_has_no_sensor(tmp_path):
    assert vitals.power_sensor(tmp_path) is None
    firmware(tmp_path, 'error=1 error_msg="Command not registered"')
    assert vitals.power_sensor(tmp_path) is None


def test_a_meter_averages_the_readings_that_it_gets():
    readings = ["2", "a fault on the bus", "4", "", ""]
    sensor = vitals.PowerSensor("", lambda: float(readings.pop(0) if readings else ""))
    meter = vitals.PowerMeter(sensor, 0.001)
    wait_until(lambda: not readings)
    assert (meter.stop()[2], vitals.PowerMeter(None).stop()[2]) == (3, None)
