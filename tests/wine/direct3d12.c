// A Direct3D 12 program without a window: one draw of 7 triangles, and one dispatch of 5 x 8 threads.
#define COBJMACROS
#define INITGUID
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
// MinGW's says extern, and the wrappers are static.
#undef FORCEINLINE
#define FORCEINLINE inline
#define WIDL_C_INLINE_WRAPPERS
#include <d3d12.h>
#include <d3dcompiler.h>
#include <stdio.h>

#define CHECK(call) \
    if (FAILED(call)) exit(fprintf(stderr, "%s failed\n", #call))

static D3D12_SHADER_BYTECODE compile(const char *source, const char *profile) {
    ID3DBlob *code;
    CHECK(D3DCompile(source, strlen(source), NULL, NULL, NULL, "main", profile, 0, 0, &code, NULL));
    return (D3D12_SHADER_BYTECODE){ID3D10Blob_GetBufferPointer(code), ID3D10Blob_GetBufferSize(code)};
}

int main(void) {
    ID3D12Device *device;
    CHECK(D3D12CreateDevice(NULL, D3D_FEATURE_LEVEL_11_0, &IID_ID3D12Device, (void **)&device));
    ID3DBlob *blob;
    ID3D12RootSignature *root;
    CHECK(D3D12SerializeRootSignature(&(D3D12_ROOT_SIGNATURE_DESC){0}, D3D_ROOT_SIGNATURE_VERSION_1, &blob, NULL));
    CHECK(ID3D12Device_CreateRootSignature(device, 0, ID3D10Blob_GetBufferPointer(blob), ID3D10Blob_GetBufferSize(blob),
                                           &IID_ID3D12RootSignature, (void **)&root));

    D3D12_GRAPHICS_PIPELINE_STATE_DESC drawing = {
        .pRootSignature = root,
        .VS = compile("float4 main() : SV_Position { return float4(0, 0, 0, 1); }", "vs_5_0"),
        .SampleMask = ~0u,
        .RasterizerState = {.FillMode = D3D12_FILL_MODE_SOLID, .CullMode = D3D12_CULL_MODE_NONE},
        .PrimitiveTopologyType = D3D12_PRIMITIVE_TOPOLOGY_TYPE_TRIANGLE,
        .SampleDesc = {.Count = 1}};
    D3D12_COMPUTE_PIPELINE_STATE_DESC computing = {.pRootSignature = root,
                                                   .CS = compile("[numthreads(8, 1, 1)] void main() {}", "cs_5_0")};
    ID3D12PipelineState *draw, *dispatch;
    CHECK(ID3D12Device_CreateGraphicsPipelineState(device, &drawing, &IID_ID3D12PipelineState, (void **)&draw));
    CHECK(ID3D12Device_CreateComputePipelineState(device, &computing, &IID_ID3D12PipelineState, (void **)&dispatch));

    const D3D12_COMMAND_LIST_TYPE direct = D3D12_COMMAND_LIST_TYPE_DIRECT;
    ID3D12CommandAllocator *allocator;
    ID3D12GraphicsCommandList *list;
    CHECK(ID3D12Device_CreateCommandAllocator(device, direct, &IID_ID3D12CommandAllocator, (void **)&allocator));
    CHECK(ID3D12Device_CreateCommandList(device, 0, direct, allocator, draw, &IID_ID3D12GraphicsCommandList,
                                         (void **)&list));
    ID3D12GraphicsCommandList_SetGraphicsRootSignature(list, root);
    ID3D12GraphicsCommandList_IASetPrimitiveTopology(list, D3D_PRIMITIVE_TOPOLOGY_TRIANGLELIST);
    ID3D12GraphicsCommandList_RSSetViewports(list, 1, (&(D3D12_VIEWPORT){0, 0, 16, 16, 0, 1}));
    ID3D12GraphicsCommandList_RSSetScissorRects(list, 1, (&(D3D12_RECT){0, 0, 16, 16}));
    ID3D12GraphicsCommandList_DrawInstanced(list, 21, 1, 0, 0);
    ID3D12GraphicsCommandList_SetPipelineState(list, dispatch);
    ID3D12GraphicsCommandList_SetComputeRootSignature(list, root);
    ID3D12GraphicsCommandList_Dispatch(list, 5, 1, 1);
    CHECK(ID3D12GraphicsCommandList_Close(list));

    ID3D12CommandQueue *queue;
    ID3D12Fence *fence;
    HANDLE done = CreateEventA(NULL, FALSE, FALSE, NULL);
    CHECK(ID3D12Device_CreateCommandQueue(device, &(D3D12_COMMAND_QUEUE_DESC){.Type = direct}, &IID_ID3D12CommandQueue,
                                          (void **)&queue));
    CHECK(ID3D12Device_CreateFence(device, 0, D3D12_FENCE_FLAG_NONE, &IID_ID3D12Fence, (void **)&fence));
    ID3D12CommandQueue_ExecuteCommandLists(queue, 1, (ID3D12CommandList **)&list);
    CHECK(ID3D12CommandQueue_Signal(queue, fence, 1));
    CHECK(ID3D12Fence_SetEventOnCompletion(fence, 1, done));
    return WaitForSingleObject(done, 60000) != WAIT_OBJECT_0;
}
