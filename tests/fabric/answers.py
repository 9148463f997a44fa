"""What NVIDIA's hardware answers and ibsim cannot, as files for tests/tools/answer-as-nvidia.c.

The registers are laid out by mstflint's own description of them, so that these tests cannot share
a misreading with the product.
"""
import functools
import struct
from xml.etree import ElementTree

from harness import ROOT

RESPONDER = str(ROOT / "build/plain/tests/tools/.libs/libanswer-as-nvidia.so")
LAYOUTS = "/usr/share/mstflint/prm_dbs/switch/ext/register_access_table.adb"
SUBNET, PERFORMANCE, VENDOR = 1, 4, 0x0a
REGISTER, PPCNT, PDDR = 0x51, 0x5008, 0x5031


@functools.cache
def layout(name):
    """For each field, the byte at which its word begins, its lowest bit, and its size in bits."""
    def place(text):
        whole, bits = text.split(".")
        return int(whole, 16), int(bits)

    node = ElementTree.parse(LAYOUTS).find(f"node[@name='{name}']")
    return {field.get("name"): (*place(field.get("offset")),
                                8 * place(field.get("size"))[0] + place(field.get("size"))[1])
            for field in node.iter("field")}


def pack(name, **values):
    data = bytearray(212)
    for field, value in values.items():
        at, shift, bits = layout(name)[field]
        if isinstance(value, str):
            data[at:at + bits // 8] = value.encode().ljust(bits // 8)
        else:
            [word] = struct.unpack_from(">I", data, at)
            struct.pack_into(">I", data, at, word | value % 2 ** bits << shift)
    return data


def unpack(name, data):
    return {field: struct.unpack_from(">I", data, at)[0] >> shift & 2 ** bits - 1
            for field, (at, shift, bits) in layout(name).items() if bits <= 32}


class Answers:
    """Every port begins clean. A LID or a port of 0 stands for all."""

    def __init__(self, folder):
        self.folder = folder / "answers"
        self.folder.mkdir()
        self.options = {"preload": RESPONDER, "ANSWERS": str(self.folder)}
        self.put(SUBNET, 0x33, 0, 0, 0, struct.pack(">IH58x", 1, 4))
        self.put(SUBNET, 0xff90, 0, 0, 0, bytes(64))
        self.fec(0, 0)
        self.bit_errors(0, 0)
        self.module(0, 0, "")

    def put(self, kind, attribute, modifier, lid, port, data):
        (self.folder / "draft").write_bytes(data)
        name = "-".join(f"{number:x}" for number in (kind, attribute, modifier, lid, port))
        (self.folder / "draft").rename(self.folder / name)

    def asked(self, register, name):
        """The fields of the last request for that register."""
        return unpack(name, (self.folder / f"asked-{register:x}").read_bytes()[36:])

    def fec(self, lid, port, uncorrectable=0, corrected=0):
        self.put(PERFORMANCE, 0x1f, 0, lid, port,
                 struct.pack(">xB142xII", port, uncorrectable, corrected))

    def bit_errors(self, lid, port, raw=(2, 11), effective=(15, 255), symbol=(15, 255), errors=0):
        """Each rate is a digit and the power of ten that divides it."""
        self.put(VENDOR, REGISTER, PPCNT, lid, port, pack(
            "phys_layer_stat_cntrs_ext", phy_received_bits_high=1000, phy_symbol_errors_low=errors,
            raw_ber_coef=raw[0], raw_ber_magnitude=raw[1],
            effective_ber_coef=effective[0], effective_ber_magnitude=effective[1],
            symbol_fec_ber_coef=symbol[0], symbol_ber_magnitude=symbol[1]))

    def module(self, lid, port, serial, vendor="Mellanox"):
        light = {f"{way}_power_lane{lane}": level for lane in range(4)
                 for way, level in (("rx", -lane - 1), ("tx", lane))}
        self.put(VENDOR, REGISTER, PDDR, lid, port, pack(
            "pddr_module_info_ext", cable_type=1, vendor_name=vendor, vendor_pn="MFS1S00-H010E",
            vendor_sn=serial, temperature=51 * 256 + 100, wavelength=850, **light))

    def virtual_port(self, lid, index, guid):
        self.put(SUBNET, 0xffb1, index << 16, lid, 0, struct.pack(">12xQ44x", guid))
