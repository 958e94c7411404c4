import re

import hwmodel
from hwmodel.fpga.tidy import tidy
from tests.support import ROOT


def test_rtl_has_the_ports_that_its_model_generates_today():
    """If not, run `make rtl`. The example in sim/ checks its behaviour."""
    fresh = hwmodel.load_model(ROOT / "rtl/hfirst_model.npz").verilog()
    kept = (ROOT / "rtl/hfirst_core.v").read_text()
    assert fresh.split("endmodule")[0] == kept.split("endmodule")[0]


def test_payload_ports_are_documented_and_no_path_leaks(small_model):
    verilog = small_model.verilog()
    ports = re.findall(r"put +wire .*", verilog.split(");")[0])
    assert len(ports) > 20
    assert all("//" in port or re.search(r"(clk|rst|_valid|_ready),", port) for port in ports)
    assert not re.search(r"\w/\w+/\w|\\", verilog)


def test_plain_names_stay_distinct():
    assert (
        tidy(r"wire a_b, \a.b , \a$b , \final , \a.b ;") == "wire a_b, a_b_, a_b__, final_, a_b_;"
    )
