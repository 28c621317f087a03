// AVX forms of the portable row functions, with the same rounding. Y0 to Y3
// hold one row. An input whose index is out of range is skipped.

#include "textflag.h"

#define EACH(OP) OP(0, Y0); OP(32, Y1); OP(64, Y2); OP(96, Y3)
#define LOAD(at, R) VMOVUPS at(DI), R
#define STORE(at, R) VMOVUPS R, at(DI)
#define GATHER(at, R) VMULPS at(AX), Y8, Y9; VADDPS Y9, R, R
#define SCATTER(at, R) VMULPS R, Y8, Y9; VADDPS at(AX), Y9, Y9; VMOVUPS Y9, at(AX)
#define MASK(at, R) VCMPPS $1, at(AX), Y8, Y9; VANDPS Y9, R, R

// NEXT points AX at the next input's row and fills Y8 with its value.
#define NEXT \
	SUBQ         $1, CX;    \
	JLT          done;      \
	MOVL         (DX), AX;  \
	VBROADCASTSS 4(DX), Y8; \
	ADDQ         $8, DX;    \
	CMPQ         AX, BX;    \
	JAE          loop;      \
	SHLQ         $7, AX;    \
	ADDQ         SI, AX

// LAYER applies OP to each row of the layer at AX, with Y8 filled from the row at DX.
#define LAYER(OP) \
	XORQ CX, CX;                 \
unit:                            \
	VBROADCASTSS (DX)(CX*4), Y8; \
	EACH(OP);                    \
	ADDQ $128, AX;               \
	INCQ CX;                     \
	CMPQ CX, $32;                \
	JLT  unit

TEXT ·gatherAVX(SB), NOSPLIT, $0-56
	MOVQ sum+0(FP), DI
	MOVQ rows_base+8(FP), SI
	MOVQ rows_len+16(FP), BX
	MOVQ inputs_base+32(FP), DX
	MOVQ inputs_len+40(FP), CX
	EACH(LOAD)

loop:
	NEXT
	EACH(GATHER)
	JMP loop

done:
	EACH(STORE)
	VZEROUPPER
	RET

TEXT ·scatterAVX(SB), NOSPLIT, $0-56
	MOVQ delta+0(FP), DI
	MOVQ rows_base+8(FP), SI
	MOVQ rows_len+16(FP), BX
	MOVQ inputs_base+32(FP), DX
	MOVQ inputs_len+40(FP), CX
	EACH(LOAD)

loop:
	NEXT
	EACH(SCATTER)
	JMP loop

done:
	VZEROUPPER
	RET

TEXT ·gatherAllAVX(SB), NOSPLIT, $0-24
	MOVQ sum+0(FP), DI
	MOVQ rows+8(FP), AX
	MOVQ values+16(FP), DX
	EACH(LOAD)
	LAYER(GATHER)
	EACH(STORE)
	VZEROUPPER
	RET

TEXT ·scatterAllAVX(SB), NOSPLIT, $0-24
	MOVQ delta+0(FP), DI
	MOVQ rows+8(FP), AX
	MOVQ values+16(FP), DX
	EACH(LOAD)
	LAYER(SCATTER)
	VZEROUPPER
	RET

TEXT ·gateAVX(SB), NOSPLIT, $0-16
	MOVQ   values+0(FP), DI
	MOVQ   by+8(FP), AX
	VXORPS Y8, Y8, Y8
	EACH(LOAD)
	EACH(MASK)
	EACH(STORE)
	VZEROUPPER
	RET
