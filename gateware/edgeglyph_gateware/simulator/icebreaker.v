// The board around the synthesised netlist, with the ports that the harness expects.
module icebreaker (
    input clock, reset, rx,
    input [3:0] flash_lines,
    output tx, listening, flash_deselect, flash_clock, flash_out
);
    wire [3:0] dq;
    wire led_n, header_rx = 1'b1;
    reg [5:0] clocks = 0;

    // The chip drives its lines from the end of a read's 40th clock.
    always @(negedge flash_clock, posedge flash_deselect)
        if (flash_deselect) clocks <= 0;
        else if (clocks != 40) clocks <= clocks + 1;
    assign dq = clocks == 40 ? flash_lines : 4'bz;
    assign flash_out = dq[0];
    assign listening = ~led_n;

    top soc (
        .clk12(clock), .user_btn_n(~reset), .user_ledg_n(led_n),
        .serial_rx(rx), .serial_tx(tx), .header_rx(header_rx), .header_tx(),
        .spiflash4x_cs_n(flash_deselect), .spiflash4x_clk(flash_clock), .spiflash4x_dq(dq)
    );
endmodule

// Yosys has no model of the PLL.
module clock_through #(parameter DIVF = 0, DIVQ = 0, DIVR = 0, FEEDBACK_PATH = "", FILTER_RANGE = 0) (
    input PACKAGEPIN, RESETB,
    output PLLOUTGLOBAL, LOCK
);
    assign PLLOUTGLOBAL = PACKAGEPIN;
    assign LOCK = 1'b1;
endmodule
